//go:build !long

package ui_test

// A phone has the least room, and the light theme the least contrast. The long tests take every look.
var looksOfAudit = []look{{390, 800, "light"}}
