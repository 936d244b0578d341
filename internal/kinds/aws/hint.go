package aws

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// keepErrors follows a command whose answer "there is none" is an error, which the CLI prints on standard error.
const keepErrors = " 2>&1"

// cli returns a command of the AWS CLI. Here and below, call and file are quoted already.
func cli(c snapshot.Cluster, call string, last ...string) string {
	return "aws " + call + " " + shell.Join(slices.Concat(c.AWSFlags(), last)...)
}

func saveInto(c snapshot.Cluster, file, call string) string {
	return cli(c, call, "--output", "json") + " > " + file + ".json"
}

// saveAs names the file after the command, and after its subject unless that is "".
func saveAs(c snapshot.Cluster, subject string, words ...string) string {
	return saveInto(c, shell.Quote(strings.TrimSuffix(words[0]+"-"+words[1]+"-"+subject, "-")), shell.Join(words...))
}

// askFor returns the substitution that gives a part of a reply.
func askFor(c snapshot.Cluster, query, call string) string {
	return "$(" + cli(c, call, "--query", query, "--output", "text") + ")"
}

func loop(variable, list, body string) string {
	return "for " + variable + " in " + list + "; do " + body + "; done"
}

// saveAccountDetails saves every role with all its policies in one command.
func saveAccountDetails(c snapshot.Cluster) string {
	return saveAs(c, "", "iam", "get-account-authorization-details", "--filter", "Role", "LocalManagedPolicy", "AWSManagedPolicy")
}

// orAccountDetails returns the hint that saves a few records one by one, and more than that all at once.
func orAccountDetails(saveOne func(snapshot.Cluster, string) string) func(snapshot.Cluster, []string) string {
	return func(c snapshot.Cluster, keys []string) string {
		if keys = nameable(keys); len(keys) == 0 {
			return saveAccountDetails(c)
		}
		return strings.Join(xslices.Map(keys, func(key string) string { return saveOne(c, key) }), "; ")
	}
}

// saveForRole returns how one of a role's lists is saved.
func saveForRole(command string) func(snapshot.Cluster, string) string {
	return func(c snapshot.Cluster, role string) string {
		return saveAs(c, role, "iam", command, "--role-name", role)
	}
}

// saveControlPolicies climbs from the account to the root. Each step's reply names the next, so one line saves all three kinds.
func saveControlPolicies(c snapshot.Cluster, _ []string) string {
	const (
		policies = `organizations list-policies-for-target --filter SERVICE_CONTROL_POLICY --target-id "$id"`
		parents  = `organizations list-parents --child-id "$id"`
	)
	steps := []string{
		saveInto(c, `organizations-list-policies-for-target-"$id"`, policies),
		loop("policy", askFor(c, "Policies[].Id", policies),
			saveInto(c, `organizations-describe-policy-"$policy"`, `organizations describe-policy --policy-id "$policy"`)),
		`[ "${id#r-}" = "$id" ] || break`,
		saveInto(c, `organizations-list-parents-"$id"`, parents),
		"id=" + askFor(c, "Parents[].Id", parents),
	}
	return "id=" + askFor(
		c,
		"Account",
		"sts get-caller-identity",
	) + `; while [ -n "$id" ]; do ` + strings.Join(
		steps,
		"; ",
	) + "; done"
}
