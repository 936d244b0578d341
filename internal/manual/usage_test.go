package manual_test

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/cli"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

// A commandLine is split as its command's help describes.
type commandLine struct {
	command  string
	flags    map[string]string
	operands []string
}

var (
	usageLine   = regexp.MustCompile(`Usage:\n  kubeseam((?: [a-z][a-z-]*)*)(.*)`)
	flagInUsage = regexp.MustCompile(` --\S+ \S+| \[flags\]`)
	flagLine    = regexp.MustCompile(`(?m)^ +(?:-(\w), )?--([a-z0-9-]+)( \S+)?  +(.*)$`)
)

// helpFor has the real parser read the arguments. With --help ahead of them, the command itself does not run.
func helpFor(t *testing.T, command, rest []string) (string, error) {
	var out strings.Builder
	if cli.Run(t.Context(), slices.Concat(command, []string{"--help"}, rest), cli.Streams{Out: &out, Err: &out}) != 0 {
		return "", errors.New(out.String())
	}
	return out.String(), nil
}

func parse(t *testing.T, args []string) (commandLine, error) {
	leading := slices.IndexFunc(append(slices.Clone(args), "-"), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	help, err := helpFor(t, args[:leading], args[leading:])
	if err != nil {
		return commandLine{}, err
	}
	usage := usageLine.FindStringSubmatch(help)
	line := commandLine{command: strings.TrimSpace(usage[1]), flags: map[string]string{}}

	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true // node join hands them to kubeadm, and the other commands have refused them by now
	for _, flag := range flagLine.FindAllStringSubmatch(help[strings.LastIndex(help, "Usage:"):], -1) {
		if flags.StringP(flag[2], flag[1], "", flag[4]); flag[3] == "" {
			flags.Lookup(flag[2]).NoOptDefVal = "true"
		}
	}
	err = flags.ParseAll(args[len(strings.Fields(line.command)):], func(flag *pflag.Flag, value string) error {
		line.flags[flag.Name] = value
		return validate(flag, value)
	})
	line.operands = flags.Args()
	if takesNone := flagInUsage.ReplaceAllString(usage[2], "") == ""; takesNone && len(line.operands) > 0 {
		err = fmt.Errorf("%q is no command and no operand", line.operands[0])
	}
	return line, err
}

// validate judges the values that a command looks at only once it runs.
func validate(flag *pflag.Flag, value string) (err error) {
	switch {
	case placeholder.MatchString(value):
	case flag.Name == "only" || flag.Name == "skip":
		_, err = check.Select(checks.All(), strings.Split(value, ","), nil)
	case flag.Name == "output" || flag.Name == "os":
		if _, choices, _ := strings.Cut(flag.Usage, ": "); value == "or" ||
			!slices.Contains(strings.Fields(strings.ReplaceAll(choices, ",", "")), value) {
			err = fmt.Errorf("--%s %s is not one of %s", flag.Name, value, choices)
		}
	}
	return err
}

var placeholder = regexp.MustCompile(`^\[?[A-Z]+(\.\.\.)?\]?$`)

func TestMistakesInACommandAreNoticed(t *testing.T) {
	testenv.Isolate(t)
	for _, args := range []string{
		"chek", "node bootstrapp", "check --liv", "check --context", "check -o yaml", "why pod/a -o sarif", "check --fail-on high", "check --timeout 5",
		"fix --only lb-zone-mising", "node user-data --os debian", "node user-data prod",
	} {
		if _, err := parse(t, strings.Fields(args)); err == nil {
			t.Errorf("kubeseam %s passes", args)
		}
	}
}
