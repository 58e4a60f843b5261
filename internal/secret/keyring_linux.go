package secret

import "github.com/godbus/dbus/v5"

// findKeyring fails where no session bus runs. Left to itself the library would launch one.
func findKeyring() error {
	bus, err := dbus.SessionBusPrivateNoAutoStartup()
	if err != nil {
		return err
	}
	return bus.Close()
}
