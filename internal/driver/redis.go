package driver

import "github.com/poolwatch/poolwatch/internal/frame"

var _ = register(&Driver{
	Name:    frame.DriverRedis,
	Title:   "go-redis",
	Server:  frame.ServerRedis,
	SeeMore: "go-redis reports only totals, so this is all that can be known.",
})
