package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubeseam/kubeseam/internal/report"
)

// A consent is the user's word that changes may be made.
type consent struct{ apply, yes bool }

func (c *consent) addFlags(flags *pflag.FlagSet, usage string) {
	flags.BoolVar(&c.apply, "apply", false, usage)
	flags.BoolVar(&c.yes, "yes", false, "with --apply, do not ask first")
}

// require comes before any reading, so that a script fails at once.
func (c *consent) require(streams Streams) error {
	if c.apply && !c.yes && !streams.canAsk() {
		return errors.New("--apply asks before it changes anything, and there is no terminal to ask on; pass --yes")
	}
	return nil
}

// ask says what is about to happen, and waits for a yes unless that was given.
func (c *consent) ask(ctx context.Context, streams Streams, what string) error {
	_, _ = fmt.Fprintf(streams.Err, "\nAbout to %s.\n", report.Plain(what))
	if c.yes {
		return nil
	}
	_, _ = fmt.Fprint(streams.Err, "Type yes to go on: ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(streams.In).ReadString('\n') // the end of input is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "yes" || answer == "y" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was changed")
}
