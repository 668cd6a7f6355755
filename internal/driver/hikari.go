package driver

import "time"

// Hikari is HikariCP, the pool of Spring Boot.
var Hikari = register(&Driver{
	Name:            "hikari",
	SerialDialPause: 30 * time.Millisecond,
	HoldResolution:  time.Millisecond,
	KeepaliveVaries: true,
})
