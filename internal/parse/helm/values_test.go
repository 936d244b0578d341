package helm

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestSetReadsAsHelmDoes(t *testing.T) {
	for assignment, want := range map[string]string{
		`a=b`:                    `{"a":"b"}`,
		`a=`:                     `{"a":""}`,
		`a=b=c`:                  `{"a":"b=c"}`,
		`a.b\.c/d=e`:             `{"a":{"b.c/d":"e"}}`,
		`a=b,c=d`:                `{"a":"b","c":"d"}`,
		`a=b\,c`:                 `{"a":"b,c"}`,
		`a={b,c},d=False`:        `{"a":["b","c"],"d":false}`,
		`a[1].b=c,a[1].d=null`:   `{"a":[null,{"b":"c","d":null}]}`,
		`a[0][1]=b`:              `{"a":[[null,"b"]]}`,
		`a=b,c`:                  "",
		`a[x]=b`:                 "",
		`a[-1]=b`:                "",
		`a[99999999999]=b`:       "",
		`a={b`:                   "",
		`=b`:                     "",
		strings.Repeat("a.", 99): "",
	} {
		values, ok := Values{}.Set(assignment, false)
		got, _ := json.Marshal(values.tree)
		if ok != (want != "") || (ok && string(got) != want) || ok == values.IsUnknown() {
			t.Errorf("%s gives %s and %t, want %s", assignment, got, ok, want)
		}
	}
}

func TestLaterValuesAreMergedIntoMapsAndLeaveTheEarlierAlone(t *testing.T) {
	first, _ := Parse("a: {b: 1, c: 2, d: [1, 2]}")
	second, _ := Parse("a: {b: null, d: [3]}")
	merged, _ := first.With(second).Set("a.e=4", false)
	if got, _ := json.Marshal(merged.tree); string(got) != `{"a":{"b":null,"c":2,"d":[3],"e":"4"}}` {
		t.Errorf("got %s", got)
	}
	if got, _ := json.Marshal(first.tree); string(got) != `{"a":{"b":1,"c":2,"d":[1,2]}}` {
		t.Errorf("the earlier are now %s", got)
	}
}

func TestAllBelowAHiddenValueIsUnknown(t *testing.T) {
	values, _ := Parse("a: {b: c}\nd: e\nf: '{{ .Values.d }}'")
	values, _ = values.Hide("a")
	for path, want := range map[string]bool{"a": false, "a.b": false, "d": true, "f": false, "missing": true} {
		if _, isKnown := values.At(path).Text(); isKnown != want {
			t.Errorf("%s is known: %t", path, isKnown)
		}
	}
	if values.Equals(values) || !values.At("d").Equals(values.At("d")) {
		t.Error("only what is known can be equal")
	}
}

func TestAnyAssignmentParsesOrIsUnknown(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		text := make([]byte, random.IntN(12))
		for i := range text {
			text[i] = `ab0.,=[]{}\`[random.IntN(11)]
		}
		if values, ok := (Values{}).Set(string(text), false); ok == values.IsUnknown() {
			t.Fatalf("%s parses: %t", text, ok)
		}
	}
}
