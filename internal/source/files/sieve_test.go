package files

import (
	"slices"
	"testing"

	"github.com/kubeseam/kubeseam/internal/source/logs"
	"github.com/kubeseam/kubeseam/internal/source/node"
)

func TestTheSieveFindsEachKeywordAnywhere(t *testing.T) {
	for _, keyword := range slices.Concat(logs.Keywords(), node.LogKeywords()) {
		for line, want := range map[string]bool{keyword: true, "a " + keyword: true, keyword + " z": true, keyword[:3]: false} {
			if logSieve.holdsAny([]byte(line)) != want {
				t.Errorf("%q: want %v", line, want)
			}
		}
	}
}
