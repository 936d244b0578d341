package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// A Folder holds a user's journals.
type Folder string

// UserFolder returns the one in the user's state folder. It may not exist yet.
func UserFolder() (Folder, error) {
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) && runtime.GOOS == "windows" {
		state = os.Getenv("LocalAppData")
	}
	if !filepath.IsAbs(state) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("there is no folder for journals (set XDG_STATE_HOME): %w", err)
		}
		state = filepath.Join(home, ".local", "state")
	}
	return Folder(filepath.Join(state, "kubeseam", "journals")), nil
}

// Lock makes the folder, and keeps other runs from writing to it until unlock is called or the process ends.
func (f Folder) Lock() (unlock func(), err error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, fmt.Errorf("there is no folder for journals (set XDG_STATE_HOME): %w", err)
	}
	lock := flock.New(string(f), flock.SetFlag(os.O_RDONLY))
	if runtime.GOOS == "windows" { // only files can be locked there
		lock = flock.New(string(f) + ".lock")
	}
	switch isLocked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("lock %s: %w", f, err)
	case !isLocked:
		return nil, fmt.Errorf("another fix --apply or undo --apply is using %s", f)
	}
	return func() { _ = lock.Unlock() }, nil // the end of the process frees it anyway
}

const nameLayout = "20060102T150405.000000Z"

var journalName = regexp.MustCompile(`^\d{8}T\d{6}\.\d{6}Z\.json$`)

// New returns a journal that is not saved yet. Its name sorts last, even if the clock was set back.
func (f Folder) New(place Place, now time.Time) *Journal {
	stamp := now.UTC()
	if paths, err := f.Paths(); err == nil {
		if then, _ := time.Parse(nameLayout+".json", filepath.Base(paths[0])); !stamp.Truncate(time.Microsecond).
			After(then) { // the pattern has let it through
			stamp = then.Add(time.Microsecond)
		}
	}
	return &Journal{
		Format:  format,
		Version: Version,
		Began:   now.UTC().Truncate(time.Second),
		Place:   place,
		Path:    filepath.Join(string(f), stamp.Format(nameLayout)+".json"),
	}
}

// ErrNone means that no run has left a journal.
var ErrNone = errors.New("no fix --apply has left a journal")

// Paths returns those of the journals, the newest first. It is an error if there is none.
func (f Folder) Paths() (paths []string, _ error) {
	entries, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range slices.Backward(entries) {
		if journalName.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(string(f), entry.Name()))
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%w in %s", ErrNone, f)
	}
	return paths, nil
}

// Last opens the newest journal.
func (f Folder) Last() (*Journal, error) {
	paths, err := f.Paths()
	if err != nil {
		return nil, err
	}
	return Open(paths[0])
}

// Named opens a journal by its path, or by its name in the folder.
func (f Folder) Named(name string) (*Journal, error) {
	if _, err := os.Stat(name); err != nil && journalName.MatchString(name) {
		name = filepath.Join(string(f), name)
	}
	return Open(name)
}
