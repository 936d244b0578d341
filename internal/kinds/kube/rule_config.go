package kube

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/redact"
)

// RuleConfigs is the kind of ListenerRuleConfiguration objects.
var RuleConfigs = define(Type{
	ID: "rule-configs", Object: "ListenerRuleConfiguration", Namespaced: true, Unmanaged: true,
}, version(convertRuleConfig, gatewayConfigAPIs...))

// A RuleConfig is a ListenerRuleConfiguration. Its spec is not kept: its actions tell of sign-in providers and clients.
type RuleConfig struct {
	Meta
	// Refusal is why the controller has not accepted it, or "".
	Refusal string `json:"Refusal"`
}

type ruleConfig struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Accepted *bool  `json:"accepted"`
		Message  string `json:"message"`
	} `json:"status"`
}

func convertRuleConfig(in *ruleConfig, meta Meta) *RuleConfig {
	config := &RuleConfig{Meta: meta}
	if !meta.Proposed && !ptr.Deref(in.Status.Accepted, true) {
		config.Refusal = cmp.Or(redact.Message(in.Status.Message), "not accepted")
	}
	return config
}
