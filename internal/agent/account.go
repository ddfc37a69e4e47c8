//go:build linux

package agent

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// account is the user that commands run as.
type account struct {
	user.User
	// credential is nil for the agent's own user.
	credential *syscall.Credential
}

func findAccount(name string) (account, error) {
	own := strconv.Itoa(os.Geteuid())
	found, err := lookUp(cmp.Or(name, own))
	switch {
	case err != nil && name == "": // as in a container, whose user may have no entry
		return account{User: user.User{Username: own, HomeDir: os.Getenv("HOME")}}, nil
	case err != nil:
		return account{}, fmt.Errorf("--run-as: %w; it must be in /etc/passwd", err)
	case found.Uid == own:
		return account{User: *found}, nil
	case own != "0":
		return account{}, fmt.Errorf("--run-as %s takes an agent that runs as root", name)
	}
	credential, err := credentialOf(found)
	if err != nil {
		return account{}, fmt.Errorf("--run-as %s: %w", name, err)
	}
	return account{User: *found, credential: credential}, nil
}

func lookUp(name string) (*user.User, error) {
	if _, err := strconv.Atoi(name); err == nil {
		return user.LookupId(name)
	}
	return user.Lookup(name)
}

func credentialOf(u *user.User) (*syscall.Credential, error) {
	groups, err := u.GroupIds()
	number := func(id string) uint32 {
		n, bad := strconv.ParseUint(id, 10, 32)
		err = errors.Join(err, bad)
		return uint32(n)
	}
	credential := &syscall.Credential{Uid: number(u.Uid), Gid: number(u.Gid)}
	for _, group := range groups {
		credential.Groups = append(credential.Groups, number(group))
	}
	return credential, err
}

// chown gives the account a file that the agent has made for a command.
func (a account) chown(change func(uid, gid int) error) error {
	if a.credential == nil {
		return nil
	}
	return change(int(a.credential.Uid), int(a.credential.Gid))
}
