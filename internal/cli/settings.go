package cli

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/pflag"

	"github.com/kubeseam/kubeseam/internal/accept"
	"github.com/kubeseam/kubeseam/internal/baseline"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/engine"
	"github.com/kubeseam/kubeseam/internal/source/files"
)

const (
	defaultIgnoreFile = ".kubeseam.yaml"
	// mostIgnoreMiB has room for ten thousand entries. The file is parsed whole, into a tree a hundred times its size.
	mostIgnoreMiB = 1
)

// settings are the files in which a user says how findings count.
type settings struct {
	ignorePath, baselinePath string
	ignoreFlag               *pflag.Flag
}

func (s *settings) addIgnoreFlag(flags *pflag.FlagSet) {
	flags.StringVar(&s.ignorePath, "ignore-file", defaultIgnoreFile, "the `file` of accepted findings and of needs; '' for none")
	s.ignoreFlag = flags.Lookup("ignore-file")
}

// load comes before any slow read, so that a mistake is told at once.
func (s *settings) load(e *engine.Engine) (err error) {
	e.Ignore, err = s.readIgnoreFile()
	if err != nil || s.baselinePath == "" {
		return err
	}
	text, err := files.ReadReport(s.baselinePath)
	if err != nil {
		return fmt.Errorf("the baseline cannot be read: %w", err)
	}
	e.Baseline, err = baseline.Parse(s.baselinePath, text)
	return err
}

func (s *settings) readIgnoreFile() (*accept.File, error) {
	if s.ignorePath == "" {
		return &accept.File{}, nil
	}
	text, err := files.ReadText(s.ignorePath, mostIgnoreMiB)
	if errors.Is(err, fs.ErrNotExist) && !s.ignoreFlag.Changed {
		return &accept.File{}, nil
	} else if err != nil {
		return nil, fmt.Errorf("the ignore file cannot be read: %w", err)
	}
	return accept.Parse(s.ignorePath, text, checks.All())
}
