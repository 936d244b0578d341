package files

import (
	"slices"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/logs"
	"github.com/kubeseam/kubeseam/internal/parse/nodefiles"
)

func TestTheSieveFindsEachKeywordAnywhere(t *testing.T) {
	for _, keyword := range slices.Concat(logs.Keywords(), nodefiles.LogKeywords()) {
		for line, want := range map[string]bool{keyword: true, "a " + keyword: true, keyword + " z": true, keyword[:3]: false} {
			if logSieve.holdsAny([]byte(line)) != want {
				t.Errorf("%q: want %v", line, want)
			}
		}
	}
}
