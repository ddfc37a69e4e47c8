//go:build linux

package agent

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	readBytes = 32 << 10
	// pipeBytes is the most that a process without privileges can make a pipe hold.
	pipeBytes = 1 << 20
)

// capture copies a command's two streams to its output.
type capture struct {
	readers, writers []*os.File
	copying          sync.WaitGroup
}

func (c *command) capture(cmd *exec.Cmd) (captured *capture, err error) {
	captured = &capture{}
	for _, stderr := range []bool{false, true} {
		reader, writer, err := os.Pipe()
		if err == nil {
			captured.readers, captured.writers = append(captured.readers, reader), append(captured.writers, writer)
			captured.copying.Go(func() { copyPipe(reader, func(data []byte) { c.output.Write(stderr, data) }) })
			err = c.account.own(writer.Chown) // or it could not open /dev/stdout
		}
		if err != nil {
			captured.finish()
			return nil, err
		}
	}
	cmd.Stdout, cmd.Stderr = captured.writers[0], captured.writers[1]
	return captured, nil
}

// finish takes what has been written so far. It does not wait for the pipes
// to close, since a process that has left the session may hold them for ever.
func (c *capture) finish() {
	for i, reader := range c.readers {
		c.writers[i].Close()
		_ = reader.SetReadDeadline(time.Now()) // fails only once the copy has ended
	}
	c.copying.Wait()
}

func copyPipe(pipe *os.File, write func([]byte)) {
	defer pipe.Close()
	buffer := make([]byte, readBytes)
	for {
		n, err := pipe.Read(buffer)
		if write(buffer[:n]); err != nil {
			break
		}
	}
	// Past its deadline, Read does not even look. The pipe does not block.
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			for range pipeBytes / readBytes {
				n, _ := syscall.Read(int(fd), buffer)
				if n <= 0 {
					return
				}
				write(buffer[:n])
			}
		})
	}
}
