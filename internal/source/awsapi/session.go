package awsapi

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// A Session is one run's sign-in to AWS. A code can be used only once, so the credentials that it gave are kept for the run's
// later calls.
type Session struct {
	// Ask returns the user's answer to a question. It is nil where nobody can answer.
	Ask func(question string) (string, error)

	wasAsked atomic.Bool
	mu       sync.Mutex
	// byProfile holds the credentials that were last loaded.
	byProfile map[string]sdk.CredentialsProvider
}

var errNoCode = errors.New("the AWS profile needs an MFA code, and none was entered; run it in a terminal, " +
	"or sign in first with: eval \"$(aws configure export-credentials --format env)\"")

func (s *Session) askForCode(o *stscreds.AssumeRoleOptions) {
	if o.SerialNumber == nil {
		return
	}
	// That is the AWS CLI's length. The SDK's own would ask again after 15 minutes.
	if o.Duration == 0 {
		o.Duration = time.Hour
	}
	o.TokenProvider = func() (string, error) {
		if s == nil || s.Ask == nil {
			return "", errNoCode
		}
		s.wasAsked.Store(true)
		code, err := s.Ask("Enter MFA code for " + *o.SerialNumber + ": ")
		if err != nil || code == "" {
			return "", errNoCode
		}
		return code, nil
	}
}

// reuse returns the earlier credentials of a profile if they took a code. Any others are loaded anew, and so take up a renewal.
func (s *Session) reuse(profile string, fresh sdk.CredentialsProvider) sdk.CredentialsProvider {
	if s == nil {
		return fresh
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if earlier := s.byProfile[profile]; earlier != nil && s.wasAsked.Load() {
		return earlier
	}
	s.byProfile = map[string]sdk.CredentialsProvider{profile: fresh}
	return fresh
}

// A signIn is who the calls are made as.
type signIn struct {
	clients
	// identity is nil if a proxy has denied the call for it.
	identity *sts.GetCallerIdentityOutput
	// role is the kubeconfig's if it was assumed, and otherwise "".
	role string
}

var roleARN = regexp.MustCompile(`^arn:[a-z-]+:iam::(\d{12}):role/(?:.*/)?[\w+=,.@-]{1,64}$`)

// AccountOfRole returns the account in a role's ARN, or "" for anything else.
func AccountOfRole(arn string) string {
	if match := roleARN.FindStringSubmatch(arn); match != nil {
		return match[1]
	}
	return ""
}

// signInAs finds out whose the credentials are. It assumes the role, if that is one of another account.
// The fleet may be nil.
func signInAs(ctx context.Context, cfg sdk.Config, role string, fleet *Fleet) (signIn, error) {
	first, cancel := context.WithTimeout(ctx, firstAnswerTimeout)
	defer cancel()
	tokens := newSTS(cfg)
	identity, err := tokens.GetCallerIdentity(first, &sts.GetCallerIdentityInput{})
	if isDenied(err) { // no policy can deny this call, but a proxy can
		return signIn{clients: newClients(cfg, fleet.spender(""))}, nil
	} else if err != nil {
		return signIn{}, errors.New(explain(ctx, err))
	}
	in := signIn{clients: newClients(cfg, fleet.spender(text(identity.Arn))), identity: identity}
	account := AccountOfRole(role)
	if account == "" || account == text(identity.Account) {
		return in, nil
	}
	cfg.Credentials = sdk.NewCredentialsCache(stscreds.NewAssumeRoleProvider(tokens, role, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = "kubeseam"
	}))
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return in, fmt.Errorf("the AWS credentials are for account %s, and cannot assume the kubeconfig's role %s (%s); "+
			"pass --profile with one for account %s", text(identity.Account), role, rootCause(err), account)
	}
	assumed, err := signInAs(ctx, cfg, "", fleet)
	assumed.role = role
	return assumed, err
}
