package daemon

import (
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/windows"
)

func shortFolder(profile string) string { return filepath.Join(os.TempDir(), "toolpost-"+profile) }

// checkPrivate relies on the access list that a folder in the user's profile inherits.
func checkPrivate(dir string) error {
	_, err := os.Stat(dir)
	return err
}

func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

// withholdInherited has nothing to do, since a child gets only the handles that it is given.
func withholdInherited() {}
