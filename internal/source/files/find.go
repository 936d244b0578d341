package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/kubeseam/kubeseam/internal/parse/nodefiles"
)

// A File is one input, not yet opened.
type File struct {
	Name string
	// Named is set if the user named this very file, who then expects it to yield something.
	Named bool
	// Reopens is set if Open can be called again.
	Reopens bool
	// Place, if not nil, says where it lies on a machine, which otherwise its name does.
	Place *nodefiles.Place
	Open  func() (io.ReadCloser, error)
}

// Tools' own folders hold copies and other projects' examples, never the user's cluster.
var toolFolders = []string{".git", ".terraform", "node_modules", "__MACOSX"}

// Find expands paths into files. "-" is stdin. A path that cannot be listed
// becomes a file that cannot be opened, so that it is reported like any other.
func Find(paths []string, stdin io.Reader) []File {
	f := finder{seen: map[string]bool{}}
	for _, path := range paths {
		switch {
		case path != "-":
			f.visit(filepath.Clean(path), true)
		case !f.seen["-"]:
			f.seen["-"] = true
			f.files = append(f.files, File{
				Name: "stdin", Named: true, Open: func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil },
			})
		}
	}
	return f.files
}

// FindIn returns the files of a file system, such as an embedded one.
func FindIn(fsys fs.FS) ([]File, error) {
	var files []File
	err := fs.WalkDir(fsys, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, File{Name: path, Reopens: true, Open: func() (io.ReadCloser, error) { return fsys.Open(path) }})
		}
		return err
	})
	return files, err
}

type finder struct {
	files []File
	seen  map[string]bool // by real path, which also ends loops of symbolic links
}

func (f *finder) refuse(path string, named bool, err error) {
	f.files = append(f.files, File{Name: path, Named: named, Open: func() (io.ReadCloser, error) { return nil, err }})
}

func (f *finder) visit(path string, named bool) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && !named {
		err = skip("a symbolic link to nothing")
	} else if errors.Is(err, syscall.ELOOP) {
		err = errLinkLoop
	}
	if err != nil {
		f.refuse(path, named, err)
		return
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		if f.seen[target] {
			return
		}
		f.seen[target] = true
	}
	switch {
	case info.IsDir():
		f.visitFolder(path, named)
	case info.Size() > maxFileSize:
		f.refuse(path, named, errFileTooLarge)
	case info.Mode().IsRegular() || named: // a named pipe is how a shell passes <(command)
		f.files = append(
			f.files,
			File{
				Name:    path,
				Named:   named,
				Reopens: info.Mode().IsRegular(),
				Open:    func() (io.ReadCloser, error) { return os.Open(path) },
			},
		)
	default:
		f.refuse(path, named, skip("not a regular file"))
	}
}

func (f *finder) visitFolder(path string, named bool) {
	entries, err := os.ReadDir(path)
	if err != nil {
		f.refuse(path, named, err)
	} else if len(entries) == 0 && named {
		f.refuse(path, false, skip("an empty folder"))
	}
	for _, entry := range entries {
		if !slices.Contains(toolFolders, entry.Name()) {
			f.visit(filepath.Join(path, entry.Name()), false)
		}
	}
}
