package main

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/internal/address"
)

// addressList reads URLs with commas between them. kong would also cut at a comma in a password.
var addressList = kong.MapperFunc(func(ctx *kong.DecodeContext, list reflect.Value) error {
	token, err := ctx.Scan.PopValue("URL")
	if err != nil {
		return err
	}
	for _, text := range address.SplitList(token.String()) {
		list.Set(reflect.Append(list, reflect.ValueOf(text).Convert(list.Type().Elem())))
	}
	return nil
})

// checkNoStrayPassword refuses a connection string that was given as a file, a name
// or the like, since messages and logs repeat those.
func checkNoStrayPassword(line *kong.Context) error {
	values := slices.Clone(line.Selected().Positional)
	for _, flag := range line.Flags() {
		values = append(values, flag.Value)
	}
	for _, value := range values {
		if !takesAddress(value) && address.HasPassword(fmt.Sprint(value.Target.Interface())) {
			return fmt.Errorf("%s takes no connection string or URL with a password; is another flag missing before it?", value.ShortSummary())
		}
	}
	return nil
}

func takesAddress(value *kong.Value) bool {
	switch value.Target.Interface().(type) {
	case config.Secret, []config.Secret:
		return true
	}
	return value.Name == "source" || value.Tag.PlaceHolder == "URL"
}

// The ways in which kong repeats what it was given.
var (
	quotedText   = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	plainText    = regexp.MustCompile(`^"[\w. -]{0,40}"$`)
	fromVariable = regexp.MustCompile(` \(from envar (\w+)=`)
	plainMistake = regexp.MustCompile(`^(unknown flag --?|unexpected argument )[\w-]{1,40}(, did you mean [\w ",-]+\?)?$`)
	flagAsValue  = regexp.MustCompile(`^(--[\w-]+): .* \((long|short) flag\)`)
)

// wordMistake says what is wrong with a command line, without any text that may be a secret or a part of one.
func wordMistake(err error) string {
	const hidden = "it is not repeated, since it may hold a password"
	message := err.Error()
	switch command := commandOf(err); {
	case strings.HasPrefix(message, "unexpected argument") && command != nil && command.Leaf():
		return "there is an argument too many (" + hidden + "); put its flag before it, and quotes around a value that has spaces"
	case plainMistake.MatchString(message):
		return message
	case strings.HasPrefix(message, "unknown flag"), strings.HasPrefix(message, "unexpected"):
		return "an argument is no command or flag (" + hidden + ")"
	}
	if match := flagAsValue.FindStringSubmatch(message); match != nil {
		return fmt.Sprintf("%s needs a value; write %[1]s=VALUE for one that starts with -", match[1])
	}
	for _, span := range quotedText.FindAllStringIndex(message, -1) {
		if plainText.MatchString(message[span[0]:span[1]]) {
			continue
		}
		where := ""
		if match := fromVariable.FindStringSubmatch(message); match != nil {
			where = " in " + match[1]
		}
		return message[:span[0]] + "a value" + where + " that cannot be read (" + hidden + ")"
	}
	return message
}

// commandOf is as much of a wrong command line as could be understood, or nil.
func commandOf(err error) *kong.Node {
	if wrong, ok := errors.AsType[*kong.ParseError](err); ok && wrong.Context != nil {
		return wrong.Context.Selected()
	}
	return nil
}
