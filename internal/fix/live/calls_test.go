package live

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/edit"
)

func TestEveryEditOutsideKubernetesHasItsCalls(t *testing.T) {
	for _, kind := range edit.Kinds() {
		_, inAWS := awsCalls[kind]
		_, onMachine := machineCalls[kind]
		if inAWS != (kind.Side == edit.InAWS) || onMachine != (kind.Side == edit.OnThisMachine) {
			t.Errorf("%s is listed for AWS: %t, and for this machine: %t", kind, inAWS, onMachine)
		}
	}
}
