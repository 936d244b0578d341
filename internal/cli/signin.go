package cli

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/source/awsapi"
)

// newSession returns a sign-in that asks for an MFA code on standard error. The answer comes from standard
// input, or from the terminal where standard input is one of the PATHs. Quiet is called before the question.
func newSession(streams Streams, stdinIsInput bool, quiet func()) *awsapi.Session {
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
		quiet()
		_, _ = fmt.Fprint(streams.Err, report.Plain(question)) // without it the answer can still be piped in
		return readAnswer(in)
	}}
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
