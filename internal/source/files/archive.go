package files

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const (
	tarMagicAt = 257

	zipEncrypted = 1 // a bit of an entry's flags
)

// An unpacker reads one input, and the entries inside it if it is an archive.
// Entries are streamed, and their names are only ever shown: nothing reaches the disk.
type unpacker struct {
	ctx  context.Context
	opts Options
	// What is left of the limits, which nested archives share.
	bytes   int64
	entries int

	files []*file

	// stop is the limit that ends the whole input.
	stop error
}

func readInput(ctx context.Context, input File, opts Options) []*file {
	u := unpacker{ctx: ctx, opts: opts, bytes: maxUnpackedSize, entries: maxEntries}
	u.open(input, 0)
	if u.stop != nil {
		u.files = nil
		u.refuse(input, u.stop)
	}
	for _, f := range u.files {
		if f.Name != input.Name {
			f.read.Archive = input.Name
		}
	}
	return u.files
}

// halted returns why nothing more is to be read, or nil.
func (u *unpacker) halted() error {

	switch {
	case u.entries < 0:
		u.stop = errTooManyEntries
	case u.bytes < 0:
		u.stop = errArchiveTooLarge
	}
	return cmp.Or(u.stop, context.Cause(u.ctx))
}

func (u *unpacker) open(input File, depth int) {
	source, err := input.Open()
	if err != nil {
		u.refuse(input, err)
		return
	}
	defer source.Close() //nolint:errcheck // It was only read.
	if err := u.read(input, source, depth); err != nil {
		u.refuse(input, err)
	}
}

func (u *unpacker) refuse(input File, err error) {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errArchiveCutShort
	}
	f := newFile(input, u.opts)
	f.conclude(err)
	u.files = append(u.files, f)
}

// read returns the faults of an archive as a whole. Those of a text are in its own read.
func (u *unpacker) read(input File, source io.Reader, depth int) error {
	buffered := bufio.NewReaderSize(source, 1024)
	head, err := buffered.Peek(tarMagicAt + len("ustar"))
	var content io.Reader = buffered
	if err != nil { // Peek has consumed the error, which the text's reader has to meet as well
		content = io.MultiReader(bytes.NewReader(head), failingReader{err})
	}
	isGzip, isZip := bytes.HasPrefix(head, []byte("\x1f\x8b")), bytes.HasPrefix(head, []byte("PK\x03\x04"))
	isTar := bytes.HasPrefix(head[min(tarMagicAt, len(head)):], []byte("ustar")) && bytes.IndexByte(head, 0) >= 0
	switch {
	case !isGzip && !isZip && !isTar:
		u.readText(input, content)
		return nil
	case depth >= maxArchiveDepth:
		return errArchiveTooDeep
	case isGzip:
		unzipped, err := gzip.NewReader(bufio.NewReaderSize(content, chunkSize))
		if err != nil {
			return err
		}
		return u.read(input, &meter{u, unzipped}, depth+1)
	case isZip:
		return u.readZip(input, source, content, depth)
	}
	return u.readTar(input, content, depth)
}

func (u *unpacker) readText(input File, content io.Reader) {

	f := newFile(input, u.opts)
	// Only a flood has this many entries that give nothing, and listing each would take gigabytes.
	const mostListed = 100_000
	f.conclude(f.parse(u.ctx, content))
	if len(u.files) < mostListed || f.read.Status != snapshot.StatusSkipped {
		u.files = append(u.files, f)
	}
}

func (u *unpacker) readTar(input File, content io.Reader, depth int) error {
	archive, before := tar.NewReader(content), len(u.files)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		open := func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }
		if err := u.entry(input, header.Name, header.FileInfo(), open, depth); err != nil {
			return err
		}
	}
	// A gzip stream's checksum comes after the last entry. After that, the tar of macOS pads what it writes to a pipe.
	if _, err := io.Copy(io.Discard, content); err != nil && !errors.Is(err, gzip.ErrHeader) {
		return err
	}
	return u.requireFilesSince(before)
}

func (u *unpacker) readZip(input File, source, content io.Reader, depth int) error {
	whole, size, err := randomAccess(source, content)
	if err != nil {
		return err
	}
	index := &indexMeter{ReaderAt: whole, left: u.entries}
	archive, err := zip.NewReader(index, size)
	index.isRead = true
	if errors.Is(err, errTooManyEntries) {
		return errTooManyEntries
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return fmt.Errorf("the archive is cut short or damaged: %w", err)
	}
	if len(archive.File) > u.entries {
		return errTooManyEntries
	}
	if slices.ContainsFunc(archive.File, func(entry *zip.File) bool { return entry.Name == "tfplan" }) {
		return errBinaryPlan
	}
	before := len(u.files)
	for _, entry := range archive.File {
		open := func() (io.ReadCloser, error) {
			if entry.Flags&zipEncrypted != 0 {
				return nil, errors.New("the entry is encrypted; unpack the archive first")
			}
			unzipped, err := entry.Open()
			if err != nil {
				return nil, err
			}
			return struct {
				io.Reader
				io.Closer
			}{&meter{u, unzipped}, unzipped}, nil
		}
		if err := u.entry(input, entry.Name, entry.FileInfo(), open, depth); err != nil {
			return err
		}
	}
	return u.requireFilesSince(before)
}

// An indexMeter counts a zip archive's entries while its index is loaded, which holds them all in memory.
type indexMeter struct {
	io.ReaderAt
	left   int
	isRead bool
}

func (m *indexMeter) ReadAt(p []byte, offset int64) (int, error) {
	n, err := m.ReaderAt.ReadAt(p, offset)
	// The end of the index is read twice, first in search of its start.
	const readTwice = 2000
	if !m.isRead {
		m.left -= bytes.Count(p[:n], []byte("PK\x01\x02"))
		if m.left < -readTwice {
			return 0, errTooManyEntries
		}
	}
	return n, err
}

// randomAccess serves a zip archive, whose index is at its end. One that is not a file on disk has to fit in memory.
func randomAccess(source, content io.Reader) (io.ReaderAt, int64, error) {
	if onDisk, ok := source.(*os.File); ok {
		if info, err := onDisk.Stat(); err == nil && info.Mode().IsRegular() {
			return onDisk, info.Size(), nil
		}
	}
	data, err := io.ReadAll(io.LimitReader(content, maxSectionSize+1))
	if len(data) > maxSectionSize {
		err = errZipStreamTooLarge
	}
	return bytes.NewReader(data), int64(len(data)), err
}

// entry reads one entry. An error ends the whole archive.
func (u *unpacker) entry(archive File, name string, info fs.FileInfo, open func() (io.ReadCloser, error), depth int) error {
	u.entries--
	switch err := u.halted(); {
	case err != nil:
		return err
	case info.Size() > u.bytes || info.Size() < 0:
		return errArchiveTooLarge

	}
	isFile := info.Mode().IsRegular() && !strings.HasSuffix(name, `\`) // PowerShell writes backslashes
	name = path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))
	isFile = isFile && !strings.HasPrefix(path.Base(name), "._") // the tar of macOS adds one with each file's attributes
	inToolFolder := slices.ContainsFunc(strings.Split(name, "/"), func(folder string) bool {
		return slices.Contains(toolFolders, folder)
	})
	switch {
	case info.Size() > maxFileSize:
		u.refuse(File{Name: archive.Name + name}, errFileTooLarge)
	case isFile && !inToolFolder:
		u.open(File{Name: archive.Name + name, Open: open}, depth+1)
	}
	return nil
}

func (u *unpacker) requireFilesSince(count int) error {
	if len(u.files) == count {
		return skip("an archive without files")
	}
	return nil
}

// A meter counts what a decompressor gives against the archive's limit.
type meter struct {
	unpacker *unpacker
	source   io.Reader
}

func (m *meter) Read(p []byte) (int, error) {
	if err := m.unpacker.halted(); err != nil {
		return 0, err
	}
	n, err := m.source.Read(p)
	m.unpacker.bytes -= int64(n)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errArchiveCutShort
	}
	return n, err
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }
