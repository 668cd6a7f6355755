//go:build !long

package ui_test

var looksOfAudit = []look{lightDesk, darkPhone}
