//go:build unix

package cli

import (
	"bufio"
	"bytes"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestColourAndProgressAppearOnlyOnATerminal(t *testing.T) {
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Skip("needs a pseudo-terminal:", err)
	}
	t.Cleanup(func() { _, _ = screen.Close(), terminal.Close() })
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")

	var pipe bytes.Buffer
	if !styleOf(terminal).Color || styleOf(&pipe).Color {
		t.Errorf("colour on a terminal: %t, and elsewhere: %t", styleOf(terminal).Color, styleOf(&pipe).Color)
	}
	if t.Setenv("NO_COLOR", "1"); styleOf(terminal).Color {
		t.Error("NO_COLOR is not honoured")
	}

	_, stopUnseen := newConsole(&pipe).showProgress()
	add, stop := newConsole(terminal).showProgress()
	add(42)
	shown, err := bufio.NewReader(screen).ReadString(',')
	stop()
	stopUnseen()
	if err != nil || !strings.HasPrefix(shown, "\rReading: ") || pipe.Len() > 0 {
		t.Errorf("the terminal got %q (%v), and the pipe %q", shown, err, &pipe)
	}
}
