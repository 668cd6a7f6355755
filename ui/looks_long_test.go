//go:build long

package ui_test

var looksOfAudit = []look{{390, 800, "light"}, {390, 800, "dark"}, {1440, 900, "dark"}, {1440, 900, "light"}}
