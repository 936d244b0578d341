package probe

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

func TestAWaitingChallengeIsFetchedOnce(t *testing.T) {
	testenv.Isolate(t)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1); r.URL.Path {
		case "/.well-known/acme-challenge/solved":
			_, _ = fmt.Fprint(w, "solved.thumbprint")
		case "/.well-known/acme-challenge/moved":
			http.Redirect(w, r, "/login", http.StatusFound)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	address, _ := url.Parse(server.URL)
	defer func(port string) { challengePort = port }(challengePort)
	challengePort = address.Port()

	read := &snapshot.Read{}
	for token, state := range map[string]string{"solved": "pending", "moved": "pending", "refused": "pending", "done": "valid", "../admin": "pending"} {
		read.Add(kube.Challenges, &kube.Challenge{
			Meta: kube.Meta{Name: token, UID: "1"}, Host: "127.0.0.1", Token: token, State: state, Presented: true,
		})
	}
	var got []string
	reads := Run(t.Context(), cluster.Build([]*snapshot.Read{read}, snapshot.Options{}).After, nil)
	for _, answer := range kube.ChallengeAnswers.ReadIn(reads...) {
		got = append(got, fmt.Sprint(answer.Challenge, " ", answer.Code, answer.FromSolver))
	}
	if want := []string{
		"moved 302 false",
		"refused 401 false",
		"solved 200 true",
	}; !slices.Equal(got, want) ||
		requests.Load() != 3 {
		t.Errorf("got %q in %d requests, want %q", got, requests.Load(), want)
	}
}
