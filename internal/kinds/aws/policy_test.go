package aws

import "testing"

func TestAPolicyEditedByHandIsNotRead(t *testing.T) {
	for document, want := range map[string]string{
		`...`:                                "it is not a JSON object",
		`{"Version": "2012-10-17"}`:          "it has no Statement",
		`{"Statement": ["..."]}`:             "statement 1 has neither Allow nor Deny as its Effect",
		`{"Statement": [{"Effect": "..."}]}`: "statement 1 has neither Allow nor Deny as its Effect",
		`{"Statement": {"Effect": "Allow", "Condition": "redacted"}}`: "statement 1 has no Action",
		`{"Statement": {"Effect": "Allow", "Action": "*", "Condition": "redacted"}}`: "statement 1 has a Condition that is not " +
			"a map of operators, each with a map of keys",
		`{"Statement": {"Effect": "Allow", "Action": "*", "NotAction": "a"}}`: "statement 1 has both Action and NotAction",
		`{"Statement": [{"Effect": "Deny", "Action": "*"}, {"Effect": "Allow", "Action": [1]}]}`: "statement 2 has something " +
			"other than strings under Action",
	} {
		statements := ParsePolicy(document).Statements
		if last := statements[len(statements)-1]; last.Fault != want || last.Actions != nil {
			t.Errorf("%s gives %+v, want the fault %q", document, last, want)
		}
	}
}
