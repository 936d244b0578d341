package subject

import (
	"strings"
	"testing"
)

func TestASubjectIsReadBackAsItWasMade(t *testing.T) {
	for text, want := range map[string]Ref{
		"service/shop/web":                          {Type: "service", Namespace: "shop", Name: "web"},
		"node/ip-10-0-0-1":                          {Type: "node", Name: "ip-10-0-0-1"},
		"file/etc/hosts":                            {Type: File, Name: "etc/hosts"},
		"accessentry/arn:aws:iam::1:role/admin":     {Type: "accessentry", Name: "arn:aws:iam::1:role/admin"},
		`module.vpc.aws_subnet.this["10.0.0.0/24"]`: {Type: Terraform, Name: `module.vpc.aws_subnet.this["10.0.0.0/24"]`},
	} {
		if got := Parse(text); got != want || got.String() != text {
			t.Errorf("%s: got %#v, printed as %s", text, got, got)
		}
	}
}

func TestANamespaceSelectsItsOwnAndWhatHasNone(t *testing.T) {
	for text, want := range map[string]bool{"pod/shop/a": true, "pod/bank/a": false, "node/a": true, "file/bank/a": true} {
		if got := Parse(text).IsIn("shop"); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

// Reports list subjects in this order, and Contains searches by it.
func TestSubjectsSortAsTheirText(t *testing.T) {
	texts := []string{
		"aws_subnet.private", "module.eks.aws_eks_cluster.this", "node/a", "node/b", "nodegroup/a", "pod/shop-eu/web",
		"pod/shop/web", "security-group-rule/sgr-1", "security-group/sg-1",
	}
	for _, a := range texts {
		for _, b := range texts {
			if got, want := Compare(Parse(a), Parse(b)), strings.Compare(a, b); got != want {
				t.Errorf("Compare(%s, %s) = %d, want %d", a, b, got, want)
			}
		}
	}
}
