package kube

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// APIServices is the kind of APIService objects.
var APIServices = define(Type{
	ID: "api-services", Object: "APIService",
	Terraform: "api_service",
}, version(convertAPIService, "apiregistration.k8s.io/v1", "apiregistration.k8s.io/v1beta1"))

// An APIService is an aggregated API.
type APIService struct {
	Meta
	// Service is a key, or "" for one that the API server serves itself.
	Service string `json:"Service"`
	Port    int32  `json:"Port"`
}

type apiService struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Service *struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
			Port      int32  `json:"port"`
		} `json:"service"`
	} `json:"spec"`
}

func convertAPIService(in *apiService, meta Meta) *APIService {
	out := &APIService{Meta: meta}
	if service := in.Spec.Service; service != nil {
		out.Service, out.Port = service.Namespace+"/"+service.Name, cmp.Or(service.Port, httpsPort)
	}
	return out
}
