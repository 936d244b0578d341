package kube

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RuleConfigs is the kind of ListenerRuleConfiguration objects.
var RuleConfigs = define(Type{
	ID: "rule-configs", Object: "ListenerRuleConfiguration", Namespaced: true, Unmanaged: true,
}, version(convertRuleConfig, gatewayConfigAPIs...))

// A RuleConfig is a ListenerRuleConfiguration. Only that it exists is kept: its actions tell of sign-in providers and clients.
type RuleConfig struct{ Meta }

type ruleConfig struct {
	metav1.ObjectMeta `json:"metadata"`
}

func convertRuleConfig(_ *ruleConfig, meta Meta) *RuleConfig { return &RuleConfig{Meta: meta} }
