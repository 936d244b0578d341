package source

import (
	"testing"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func TestOnlyANewDenialMakesAWSStale(t *testing.T) {
	read := func(call string) *snapshot.Read { return &snapshot.Read{Source: call, Status: snapshot.StatusRead} }
	denied := func(call string) *snapshot.Read {
		return &snapshot.Read{Source: call, Status: snapshot.StatusFailed, Detail: "denied " + call}
	}
	f := &Follower{worked: map[string]bool{}}
	for i, poll := range []struct {
		reads []*snapshot.Read
		want  string
	}{
		{[]*snapshot.Read{read("subnets"), denied("roles")}, ""},
		{[]*snapshot.Read{read("subnets"), denied("roles"), read("roles")}, ""},
		{[]*snapshot.Read{denied("subnets"), read("roles")}, "denied subnets"},
		{[]*snapshot.Read{read("subnets")}, ""},
	} {
		if got := f.faultIn(poll.reads); got != poll.want {
			t.Errorf("poll %d: got %q, want %q", i, got, poll.want)
		}
	}
}
