package accept

import (
	"strings"
	"testing"
)

func TestNeedsMultiply(t *testing.T) {
	file, err := Parse("f", []byte(`needs:
- from: [deployment/shop/web, "arn:aws:iam::111122223333:role/ci"]
  can: [s3:GetObject, s3:PutObject]
  resource: arn:aws:s3:::invoices/*
  conditions: {aws:RequestTag/team: shop}
ignore: []
`), nil)
	if err != nil || len(file.Needs) != 4 {
		t.Fatalf("got %+v, %v", file, err)
	}
	if n := file.Needs[1]; n.Call.Action != "s3:PutObject" || n.Call.RequestTags.Values["team"] != "shop" || n.From.Line != 2 {
		t.Errorf("the second is %+v", n)
	}
}

func TestMistakesInNeeds(t *testing.T) {
	for entry, want := range map[string]string{
		"s3:GetObject":                                                           "has to have the key from",
		"{can: 's3:GetObject'}":                                                  "whose it is",
		"{from: node/a}":                                                         "names no action",
		"{from: node/a, can: []}":                                                "a value, or a list",
		"{from: deployment/web, can: 's3:Get'}":                                  "lacks its namespace",
		"{from: service/shop/web, can: 's3:Get'}":                                "with a kind such as",
		"{from: node/a, reach: db.example.com}":                                  "lacks its port",
		"{from: service/shop/web, reach: 'internet:443'}":                        "with a kind such as",
		"{from: node/a, reach: 'service/web:80'}":                                "lacks its namespace",
		"{from: node/a, reach: 'internet:53', protocol: icmp}":                   "give tcp or udp",
		"{from: node/a, reach: 'internet:53', resource: '*'}":                    "belong to an action",
		"{from: node/a, can: 's3:Get', protocol: udp}":                           "belongs to a target",
		"{from: node/a, can: 's3:*'}":                                            "without wildcards",
		"{from: node/a, can: 's3:GetObject', resource: 'arn:aws:s3:::invoices'}": "invoices/* for all",
		"{from: node/a, can: 's3:ListBucket', resource: 'arn:aws:s3:::a/*'}":     "give arn:aws:s3:::a",
		"{from: node/a, can: 's3:Get', conditions: [a]}":                         "map each key",
	} {
		if _, err := Parse("f", []byte("needs:\n- "+entry), nil); err == nil || !strings.Contains(err.Error(), want) ||
			!strings.HasPrefix(err.Error(), "f:2: ") {
			t.Errorf("%s: %v, want %q at its line", entry, err, want)
		}
	}
}
