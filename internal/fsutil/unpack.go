package fsutil

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
)

var gzipMagic = []byte{0x1f, 0x8b}

// Unpack returns a buffered reader of a file's content, which it decompresses if it is gzipped.
func Unpack(file io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(file, 64<<10)
	switch magic, err := buffered.Peek(len(gzipMagic)); {
	case bytes.Equal(magic, gzipMagic):
		return gzip.NewReader(buffered)
	case err != nil && err != io.EOF:
		return nil, err
	}
	return buffered, nil
}
