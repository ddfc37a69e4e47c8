package peer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

var lookups = []Lookup{askKernel, searchProc}

// These are the structures of sock_diag(7). Ports are big-endian, and other numbers are in the machine's order.
type (
	socketID struct {
		SourcePort, DestinationPort [2]byte
		Source, Destination         [16]byte
		Interface                   uint32
		Cookie                      uint64
	}
	diagRequest struct {
		Header                          unix.NlMsghdr
		Family, Protocol, Extensions, _ uint8
		States                          uint32
		ID                              socketID
	}
	diagReply struct {
		Header              unix.NlMsghdr
		Family, State, _, _ uint8
		ID                  socketID
		_, _, _, UID, Inode uint32
	}
	diagError struct {
		Header unix.NlMsghdr
		Code   int32
	}
)

// askKernel uses sock_diag, which takes constant time however many connections there are.
func askKernel(client, server netip.AddrPort) (int, error) {
	request := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: ^uint32(0), ID: socketID{Cookie: ^uint64(0)}}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if client.Addr().Is4() { // which also finds an IPv6 socket with a mapped address
		request.Family = unix.AF_INET
	}
	binary.BigEndian.PutUint16(request.ID.SourcePort[:], client.Port())
	binary.BigEndian.PutUint16(request.ID.DestinationPort[:], server.Port())
	copy(request.ID.Source[:], client.Addr().AsSlice())
	copy(request.ID.Destination[:], server.Addr().AsSlice())

	switch reply, err := exchange(request); {
	case errors.Is(err, unix.ENOENT):
		return 0, ErrGone
	case err != nil:
		return 0, fmt.Errorf("sock_diag: %w", err)
	// If the connection is gone, the kernel may answer with a socket that listens on the same port.
	case reply.Inode == 0 || reply.ID.DestinationPort != request.ID.DestinationPort:
		return 0, ErrGone
	default:
		return int(reply.UID), nil
	}
}

func exchange(request diagRequest) (reply diagReply, err error) {
	// The kernel queues its answer during the send, so the socket need not block.
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return reply, err
	}
	defer unix.Close(fd)
	encoded, _ := binary.Append(nil, binary.NativeEndian, request) // a struct of fixed size cannot fail
	if err := unix.Sendto(fd, encoded, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return reply, err
	}
	answer := make([]byte, 1024)
	n, from, err := unix.Recvfrom(fd, answer, 0)
	if err != nil {
		return reply, err
	}
	if sender, ok := from.(*unix.SockaddrNetlink); !ok || sender.Pid != 0 {
		return reply, errors.New("the answer is not the kernel's")
	}
	var refusal diagError
	if _, err := binary.Decode(answer[:n], binary.NativeEndian, &refusal); err == nil && refusal.Header.Type == unix.NLMSG_ERROR {
		return reply, unix.Errno(-refusal.Code)
	}
	_, err = binary.Decode(answer[:n], binary.NativeEndian, &reply)
	return reply, err
}

// searchProc reads the list of all sockets. It is for kernels and sandboxes that lack sock_diag.
func searchProc(client, server netip.AddrPort) (int, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	v4, err := proc.NetTCP() //nolint:staticcheck // it is deprecated in favour of sock_diag
	if err != nil {
		return 0, err
	}
	v6, err := proc.NetTCP6() //nolint:staticcheck // as above
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	for _, socket := range slices.Concat(v4, v6) {
		if socket.Inode != 0 && address(socket.LocalAddr, socket.LocalPort) == client && address(socket.RemAddr, socket.RemPort) == server {
			return int(socket.UID), nil
		}
	}
	return 0, ErrGone
}

func address(ip net.IP, port uint64) netip.AddrPort {
	return Address(&net.TCPAddr{IP: ip, Port: int(port)})
}
