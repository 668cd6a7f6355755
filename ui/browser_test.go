package ui_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

// The tests share one Chromium, started by the first that needs it.
var chromium struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func TestMain(m *testing.M) {
	code := m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
	os.Exit(code)
}

func startChromium() {
	options := []chromedp.ExecAllocatorOption{chromedp.WSURLReadTimeout(localtest.Patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0)}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync",
		"hide-scrollbars",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeBrowser := chromedp.NewContext(allocator)
	chromium.ctx, chromium.stop, chromium.err = ctx, func() { closeBrowser(); free() }, chromedp.Do(ctx)
}

// tab is a browser tab that fails its test on any console error, policy violation, dialog or request to another host.
type tab struct {
	tb  testing.TB
	ctx context.Context

	mu       sync.Mutex
	problems []string
}

func openTab(tb testing.TB, origin string) *tab {
	tb.Helper()
	chromium.once.Do(startChromium)
	if chromium.err != nil {
		tb.Fatalf("cannot start Chromium: %v", chromium.err)
	}
	ctx, closeTab := chromedp.NewContext(chromium.ctx)
	t := &tab{tb: tb, ctx: ctx}
	tb.Cleanup(func() {
		closeTab()
		if problems := t.takeProblems(); len(problems) > 0 {
			tb.Errorf("the browser reported:\n%s", strings.Join(problems, "\n"))
		}
	})
	if err := chromedp.Listen(ctx, func(event any) { t.note(problemIn(event, origin)) }); err != nil {
		tb.Fatal(err)
	}
	t.emulate(1440, 900, "light")
	return t
}

func problemIn(event any, origin string) string {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		return "exception: " + e.ExceptionDetails.Exception.Description
	case *runtime.EventConsoleAPICalled:
		return fmt.Sprintf("console.%s: %s", e.Type, e.Args[0].Value)
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			return e.Entry.Text
		}
	case *page.EventJavascriptDialogOpening:
		return "dialog: " + e.Message
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, origin) {
			return "request to " + e.Request.URL
		}
	}
	return ""
}

func (t *tab) note(problem string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if problem != "" {
		t.problems = append(t.problems, problem)
	}
}

func (t *tab) takeProblems() (problems []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	problems, t.problems = t.problems, nil
	return problems
}

func run[T any](t *tab, action chromedp.Action[T]) T {
	t.tb.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, localtest.Patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		t.tb.Fatal(err)
	}
	return value
}

func (t *tab) inZone(name string) {
	t.tb.Helper()
	if _, err := chromedp.Call(t.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: name}); err != nil {
		t.tb.Fatal(err)
	}
}

func (t *tab) emulate(width, height int64, scheme string) {
	t.tb.Helper()
	run(t, chromedp.EmulateViewport(width, height))
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	if _, err := chromedp.Call(t.ctx, emulation.SetEmulatedMedia, media); err != nil {
		t.tb.Fatal(err)
	}
}

// visit loads a page, and waits for its charts.
func (t *tab) visit(url string) {
	t.tb.Helper()
	run(t, chromedp.Navigate(url))
	t.await(`[...document.querySelectorAll(".canvas")].every((c) => c.querySelector("canvas"))`)
}

// await waits until an expression is true.
func (t *tab) await(expression string) {
	t.tb.Helper()
	localtest.Await(t.tb, expression, func() (bool, error) {
		holds, err := chromedp.Run(t.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		if err == nil && !holds {
			err = errors.New("it is false")
		}
		return holds, err
	})
}

// awaitText waits until an element's text has want in it.
func (t *tab) awaitText(selector, want string) {
	t.tb.Helper()
	t.await(fmt.Sprintf("document.querySelector(%q)?.textContent.includes(%q)", selector, want))
}

// expect checks that each element's text has its want in it, once the page has loaded.
func (t *tab) expect(when string, wants map[string]string) {
	t.tb.Helper()
	t.await(`document.readyState === "complete"`)
	for selector, want := range wants {
		if got := t.eval(fmt.Sprintf("document.querySelector(%q)?.textContent", selector)); !strings.Contains(got, want) {
			t.tb.Errorf("%s, %s has %q and not %q", when, selector, got, want)
		}
	}
}

// eval returns an expression's value as text.
func (t *tab) eval(expression string) string {
	t.tb.Helper()
	return run(t, chromedp.Evaluate[string]("String("+expression+")"))
}

func (t *tab) text(selector string) string {
	t.tb.Helper()
	return t.eval(fmt.Sprintf("document.querySelector(%q).innerText", selector))
}

// mouse sends an event at a share of an element's width.
func (t *tab) mouse(kind input.DispatchMouseEventType, selector string, share float64) {
	t.tb.Helper()
	at := run(t, chromedp.Evaluate[[2]float64](fmt.Sprintf(`{
		const element = document.querySelector(%q);
		element.scrollIntoViewIfNeeded();
		const box = element.getBoundingClientRect();
		[box.x + %g * box.width, box.y + box.height / 2];
	}`, selector, share)))
	var options []chromedp.MouseOption
	if kind != chromedp.MouseMoved {
		options = append(options, chromedp.ButtonLeft, chromedp.ClickCount(1))
	}
	run(t, chromedp.MouseEvent(kind, at[0], at[1], options...))
}

func (t *tab) click(selector string) {
	t.tb.Helper()
	t.await(fmt.Sprintf(`document.readyState === "complete" && document.querySelector(%q)`, selector))
	t.mouse(chromedp.MousePressed, selector, 0.5)
	t.mouse(chromedp.MouseReleased, selector, 0.5)
}

func (t *tab) drag(selector string, from, to float64) {
	t.tb.Helper()
	t.mouse(chromedp.MousePressed, selector, from)
	t.mouse(chromedp.MouseMoved, selector, to)
	t.mouse(chromedp.MouseReleased, selector, to)
}
