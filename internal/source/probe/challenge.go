package probe

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const mostChallenges = 20

// Whoever may write a Challenge chooses these, so nothing but a host and one path segment is asked for.
var (
	plainHost  = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9.-]*$`)
	plainToken = regexp.MustCompile(`^[\w-]+$`)
)

// challengePort is where certificate authorities ask. Tests change it.
var challengePort = "80"

func waiting(s *snapshot.Snapshot) []*kube.Challenge {
	all := xslices.Without(kube.Challenges.Seen(s), func(c *kube.Challenge) bool {
		return !c.IsWaiting() || !c.Presented || !c.Exists() || !plainHost.MatchString(c.Host) || !plainToken.MatchString(c.Token)
	})
	return xslices.Head(all, mostChallenges)
}

// fetch asks once, and follows no redirect, which could lead anywhere.
func fetch(ctx context.Context, c *kube.Challenge, read *snapshot.Read) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.Host+":"+challengePort+c.Path(), nil)
	if err != nil {
		return err
	}
	request.Host = c.Host
	response, err := (&http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // Nothing was written.
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(len(c.Token))))
	if err != nil {
		return err
	}
	from := fact.Origin{Source: read.Source, Live: true}
	read.Add(kube.ChallengeAnswers, &kube.ChallengeAnswer{
		Challenge: c.Key(), Code: response.StatusCode, FromSolver: bytes.Equal(body, []byte(c.Token)), From: from,
	})
	read.Detail = http.StatusText(response.StatusCode)
	return nil
}
