//go:build long

package ui_test

var looksOfAudit = []look{lightDesk, {1440, 900, "dark"}, darkPhone, {390, 800, "light"}}
