package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/source/awsapi"
	"github.com/kubeseam/kubeseam/internal/source/kubeapi"
)

// newSession returns a sign-in that asks for an MFA code on standard error. The answer comes from standard
// input, or from the terminal where standard input is one of the PATHs.
func newSession(streams Streams, stdinIsInput bool, screen *console) *awsapi.Session {
	return &awsapi.Session{Ask: func(question string) (string, error) {
		in := streams.In
		if stdinIsInput {
			terminal, err := os.Open(terminalName())
			if err != nil {
				return "", err
			}
			defer terminal.Close() //nolint:errcheck // It was only read.
			in = terminal
		}
		release, err := screen.Take(context.Background())
		if err != nil {
			return "", err
		}
		defer release()
		_, _ = fmt.Fprint(streams.Err, report.Plain(question)) // without it the answer can still be piped in
		return readAnswer(in)
	}}
}

// newSignIns lets credential plugins ask one at a time. client-go gives them standard input only if that is a terminal.
func newSignIns(streams Streams, screen *console) *kubeapi.SignIns {
	if !streams.canAsk() {
		return kubeapi.NewSignIns(nil)
	}
	return kubeapi.NewSignIns(screen)
}

func terminalName() string {
	if runtime.GOOS == "windows" {
		return "CONIN$"
	}
	return "/dev/tty"
}

// readAnswer takes one line and no more, so that the next question finds its own.
func readAnswer(in io.Reader) (string, error) {
	var answer string
	_, err := fmt.Fscanln(in, &answer)
	return strings.TrimSpace(answer), err
}
