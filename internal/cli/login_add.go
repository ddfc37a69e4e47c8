package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot/allot/internal/cli/credentials"
	"github.com/allot/allot/internal/fsutil"
	"github.com/allot/allot/internal/server/access"
	"github.com/allot/allot/internal/server/loginfile"
)

type loginAdder struct {
	conn      *connection
	logins    *loginsFlag
	role, out string
	replace   bool
}

func loginAddCommand(conn *connection, logins *loginsFlag) *cobra.Command {
	a := &loginAdder{conn: conn, logins: logins}
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Add a login, and write its credentials file",
		Long: `Add a login, and write its credentials file, NAME.login. Its owner puts that in ~/.config/allot/,
or in /etc/allot/ for root, where every command and 'allot agent' find it.

The credentials file says how to reach the cluster. Give --server as its owner would, and --tlsca
and --cluster if they are needed. The logins file remembers them for the next login.

` + rolesHelp,
		Example: `  allot login add joe --role admin --server nats://head:4222 --out ~/.config/allot/
  allot login add ann
  allot login add gpu1 --role node
  allot login add ann --replace   # a new password`,
		Args: arguments(1, 1),
		RunE: action(a.run),
	}
	cmd.Flags().StringVar(&a.role, "role", string(access.User), "`ROLE` of the login: user, node, watcher, auditor or admin")
	cmd.Flags().StringVar(&a.out, "out", "", "`FILE` or folder/ for the credentials, or - to print them (default: ./NAME.login)")
	cmd.Flags().BoolVar(&a.replace, "replace", false, "replace the login of that name, and keep its role unless --role is given")
	return cmd
}

func (a *loginAdder) run(cmd *cobra.Command, args []string) error {
	login := &credentials.File{Name: args[0], Role: access.Role(strings.ToLower(a.role))}
	if _, err := access.For(a.conn.cluster, a.conn.domain, login.Role, login.Name); err != nil {
		return usageError{err}
	}
	file, err := loginfile.Edit(a.logins.path())
	if err != nil {
		return err
	}
	defer file.Close()
	if err := a.makeRoom(cmd, file, login); err != nil {
		return err
	}
	if err := a.conn.fillAddress(cmd, file, login); err != nil {
		return err
	}
	login.Password, err = file.Add(login.Name, login.Role, login.Cluster, login.Domain)
	if err != nil {
		return err
	}
	uptake, err := a.save(cmd, file, login)
	if err != nil {
		return err
	}
	a.explain(cmd, login)
	return a.logins.reportUptake(cmd, uptake)
}

// makeRoom removes the login that is to be replaced, if there is one.
func (a *loginAdder) makeRoom(cmd *cobra.Command, file *loginfile.File, login *credentials.File) error {
	old, exists := file.Find(login.Name)
	if !exists || old.Name != login.Name {
		return nil
	}
	if !a.replace {
		return fmt.Errorf("%s already has a login in %s, with the role %s; to give it a new password or role, add --replace",
			login.Name, a.logins.path(), cmp.Or(old.Role, "other"))
	}
	if !cmd.Flags().Changed("role") {
		login.Role = cmp.Or(old.Role, login.Role)
	}
	return file.Remove(login.Name)
}

// save writes both files. The credentials are drafted first, so that no login is added whose password could not be stored.
func (a *loginAdder) save(cmd *cobra.Command, file *loginfile.File, login *credentials.File) (loginfile.Uptake, error) {
	data, err := login.Encode()
	if err != nil {
		return 0, err
	}
	if a.out == "-" {
		if err := show(cmd, string(data)); err != nil {
			return 0, err
		}
		return file.Save()
	}
	login.Path, err = a.destination(login)
	if err != nil {
		return 0, err
	}
	draft, err := fsutil.NewDraft(login.Path, data)
	if err != nil {
		return 0, fmt.Errorf("cannot write %s: %w", login.Path, err)
	}
	defer draft.Discard()
	uptake, err := file.Save()
	if err != nil {
		return 0, err
	}
	return uptake, draft.Commit()
}

// destination returns the path for the credentials. The only file that they may overwrite is an earlier one for the same login.
func (a *loginAdder) destination(login *credentials.File) (string, error) {
	path := cmp.Or(a.out, ".")
	if info, err := os.Stat(path); err == nil && info.IsDir() || os.IsPathSeparator(path[len(path)-1]) {
		if err := fsutil.MkdirSynced(path); err != nil {
			return "", err
		}
		path = filepath.Join(path, login.Name+credentials.Extension)
	}
	if absolute(path) == absolute(a.logins.path()) {
		return "", usagef("--out names the logins file itself")
	}
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return path, nil
	}
	if err == nil && info.Mode().IsRegular() {
		old, err := credentials.Read(path)
		if err == nil && old.Name == login.Name && (a.replace || old.Server == login.Server && old.Cluster == login.Cluster) {
			return path, nil
		}
	}
	return "", cmp.Or(err, fmt.Errorf("%s exists, and is not an earlier file for this login; remove it, or choose another with --out", path))
}

func absolute(path string) string {
	full, _ := filepath.Abs(path)
	return cmp.Or(full, path)
}

func (a *loginAdder) explain(cmd *cobra.Command, login *credentials.File) {
	notef(cmd, "Added the %s %s to %s, for %s.", login.Role, login.Name, a.logins.path(), login.Server)
	switch {
	case login.Path == "":
	case slices.Contains(credentials.Dirs(), filepath.Dir(absolute(login.Path))) && strings.HasSuffix(login.Path, credentials.Extension):
		notef(cmd, "Wrote %s, where allot finds it.", login.Path)
	case login.Role == access.Node:
		notef(cmd, "Wrote %s. Move it to %s/ on the node, or to ~/.config/allot/ if the agent is not root.", login.Path, credentials.SystemDir)
	default:
		notef(cmd, "Wrote %s. Give it to %s, to keep in ~/.config/allot/.", login.Path, login.Name)
	}
}
