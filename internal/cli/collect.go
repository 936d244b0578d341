package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/safefile"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/files"
)

func newCollectCommand(streams Streams) *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "collect FILE [PATH...]",
		Short: "Save what check reads, to be checked elsewhere or later",
		Long: `collect reads what check would, and writes it to FILE as a snapshot: a gzipped
tar that check, why and fix take as a PATH. FILE may be - for standard output.

The snapshot holds only the fields that checks use: no Secret, token, key or user
data. It does hold names, labels, tags and addresses.

It exits 2 if something could not be read, and still saves the rest.`,
		Example: `  kubeseam collect prod.tar.gz
  kubeseam collect ticket.tar.gz saved/ eks_i-0123456789abcdef0.tar.gz
  kubeseam collect fleet.tar.gz --all-contexts
  kubeseam check prod.tar.gz`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the FILE to write, as in: kubeseam collect snapshot.tar.gz")
			}
			if err := errors.Join(requirePlaceFor(cmd.Context(), args[0], streams), o.takePaths(args[1:], streams)); err != nil {
				return err
			}
			return o.collect(cmd.Context(), streams, args[0])
		},
	}
	flags := cmd.Flags()
	o.addInputFlags(flags)
	o.addFleetFlags(flags)
	flags.Lookup("namespace").Usage = "the namespace of manifests that name none; all namespaces are saved"
	return cmd
}

// requirePlaceFor comes before the read, which can take minutes.
func requirePlaceFor(ctx context.Context, name string, streams Streams) error {
	if name == "-" {
		if _, isTerminal := terminalOf(streams.Out); isTerminal {
			return errors.New("a snapshot is not text; redirect standard output, or name a FILE")
		}
		return nil
	}
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		_, err = os.Stat(filepath.Dir(name))
		return err
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file; the FILE to write comes first, and the PATHs after it", name)
	}
	// With FILE forgotten, as in collect *.json, the first input would be lost.
	reads := files.Read(ctx, files.Find([]string{name}, nil), files.Options{})
	if slices.ContainsFunc(reads, func(r *snapshot.Read) bool { return r.Collection == nil && r.Yields() }) {
		return fmt.Errorf(
			"%s holds input and is no snapshot, so it is not replaced; the FILE to write comes first, and the PATHs after it",
			name,
		)
	}
	return nil
}

func (o *checkOptions) collect(ctx context.Context, streams Streams, name string) error {
	// An earlier snapshot in a folder that is read would be taken into the new one.
	if earlier, err := os.Stat(name); err == nil {
		o.Source.Files = slices.DeleteFunc(o.Source.Files, func(f files.File) bool {
			info, err := os.Stat(f.Name)
			return err == nil && !f.Named && os.SameFile(info, earlier)
		})
	}
	input, err := o.gather(ctx, streams, o.ReadToCollect)
	if err != nil {
		return err
	}
	failed := complainOfReads(streams, input)
	if ctx.Err() != nil || input.IsEmpty() {
		return fmt.Errorf("%s was not written", name)
	}
	write := func(w io.Writer) error { return o.Collect(w, input) }
	if name == "-" {
		err = write(streams.Out)
	} else {
		err = safefile.Stream(name, 0o600, func(w io.Writer) error { return errors.Join(write(w), context.Cause(ctx)) })
	}
	if err != nil {
		return fmt.Errorf("%s was not written: %w", name, err)
	}
	records, unread := 0, 0
	for _, read := range input.Reads {
		for _, ofKind := range read.Records {
			records += len(ofKind)
		}
		if read.Status == snapshot.StatusFailed {
			unread++
		}
	}
	note := ""
	if unread > 0 {
		note = ", and that " + prose.Count(unread, "read") + " failed"
	}
	say(streams.Err, "Saved ", prose.Count(records, "record"), " to ", name, note, ".")
	if failed {
		return exitCode(exitFailure)
	}
	return nil
}
