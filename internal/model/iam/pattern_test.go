package iam

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// words returns every string of up to n of the letters.
func words(letters string, n int) []string {
	all := []string{""}
	for i := 0; len(all[i]) < n; i++ {
		for _, letter := range letters {
			all = append(all, all[i]+string(letter))
		}
	}
	return all
}

func TestCoversAndOverlapsAgreeWithBruteForce(t *testing.T) {
	// No pattern has a c, which stands for all other letters. Two patterns of four need at most six letters to share a match.
	patterns, subjects := words("ab*?", 4), words("abc", 7)
	matches := map[string][]bool{}
	for _, pattern := range patterns {
		expression := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".").Replace(pattern) + "$")
		for _, subject := range subjects {
			matches[pattern] = append(matches[pattern], expression.MatchString(subject))
		}
	}
	for _, pattern := range patterns {
		for _, value := range patterns {
			covers, overlaps, ofPattern := true, false, matches[pattern]
			for i, isValue := range matches[value] {
				if isValue {
					covers, overlaps = covers && ofPattern[i], overlaps || ofPattern[i]
				}
			}
			if wild(pattern).covers(wild(value)) != covers || wild(pattern).overlaps(wild(value)) != overlaps {
				t.Fatalf("%q on %q: want covers %t and overlaps %t", pattern, value, covers, overlaps)
			}
		}
	}
}

// hostile puts the two texts wherever a policy and a request have one.
func hostile(written, sent string) Decision {
	set := setOf(Resource, `{"Effect": "Allow", "Principal": {"AWS": ["*", "a"]}, "Action": ["a", "*"], "Resource": ["a", "*"],
		"Condition": {"ArnLike": {"k": "a"}, "DateEquals": {"k": "a"}, "IpAddress": {"k": "a"}, "StringLike": {"k": "a"}}}`)
	document, _ := set.Policies[0].Document.Get()
	s := &document.Statements[0]
	s.Principals[AWS][1], s.Actions[0], s.Resources[0] = written, written, written
	for _, condition := range s.Conditions {
		condition.Values[0] = written
	}
	return call{caller: sent, action: sent, resource: sent, isPattern: true, keys: keys{"k": {sent}, "a:b": {sent}}}.decide(set)
}

func TestHostilePatternsDoNotBlowUp(t *testing.T) {
	start := time.Now()
	for _, unit := range []string{"*a", "*", "?*", "<", "${", "${a:b}", "{{", ":", "x"} {
		for _, end := range []string{"", "*", Some} {
			// AWS takes policies of up to 20 KB, and ARNs of up to 2 KB.
			if verdict(hostile(strings.Repeat(unit, 20_000/len(unit))+"b", strings.Repeat("a", 2000)+end)) == allowed {
				t.Errorf("%q is no date, and allows", unit)
			}
		}
	}
	// The limit leaves room for a busy machine. Backtracking would take years.
	if took := time.Since(start); took > 2*time.Minute {
		t.Errorf("took %s", took)
	}
}

func TestOddTextNeverPanics(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := slices.Concat(
		strings.Fields(`* ? : / $ { } ${ ${a:b ${*} , ' < > x İ arn:aws:iam:: :role/ 1`),
		[]string{Some, "\xff", " "},
	)
	draw := func() (s string) {
		for range random.IntN(9) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	for range 3000 {
		if written, sent := draw(), draw(); hostile(written, sent).Allowed.IsAbsent() {
			t.Fatalf("%q on %q has neither an answer nor a gap", written, sent)
		}
	}
}
