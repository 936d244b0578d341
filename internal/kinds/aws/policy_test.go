package aws

import "testing"

func TestAPolicyEditedByHandIsNotRead(t *testing.T) {
	for _, document := range []string{`{"Statement": [{"Effect": "..."}]}`, `{"Statement": {"Effect": "Allow", "Condition": "redacted"}}`, `{"Statement": ["..."]}`} {
		if policy := ParsePolicy(document); policy != nil {
			t.Errorf("%s gives %+v", document, policy)
		}
	}
}
