package daemon

import (
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// errRefused is not syscall.ECONNREFUSED, which Go invents and Windows never returns.
const errRefused = windows.WSAECONNREFUSED

// accountFolder asks the system, since a host may scrub or change a gateway's environment.
var accountFolder = sync.OnceValue(func() string {
	dir, _ := windows.GetCurrentProcessToken().GetUserProfileDirectory() // a service's account may have none
	return dir
})

func shortFolder(profile string) string {
	if accountFolder() == "" {
		return filepath.Join(os.TempDir(), "toolpost-"+profile)
	}
	return filepath.Join(accountFolder(), "AppData", "Local", "Temp", "toolpost-"+profile)
}

// canBePrivate holds only inside the account's folder: a new folder inherits its access
// list, and elsewhere on a drive that lets every user in.
func canBePrivate(dir string) bool {
	inside, err := filepath.Rel(accountFolder(), dir)
	return err == nil && filepath.IsLocal(inside)
}

func checkPrivate(dir string) error {
	_, err := os.Stat(dir)
	return err
}

// detached also leaves the caller's job, which a terminal or an SSH session kills as it
// ends. Asking that of a job that forbids it would fail the start.
func detached() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
	var job windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	ok, _, _ := windows.NewLazySystemDLL("kernel32.dll").NewProc("QueryInformationJobObject").
		Call(0, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&job)), unsafe.Sizeof(job), 0)
	if ok != 0 && job.BasicLimitInformation.LimitFlags&windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK != 0 {
		attributes.CreationFlags |= windows.CREATE_BREAKAWAY_FROM_JOB
	}
	return attributes
}

// withholdInherited has nothing to do, since a child gets only the handles that it is given.
func withholdInherited() {}
