package knee

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math/rand/v2"
	"strconv"
	"strings"
)

// maxExpression bounds an expression's length, and so its nesting.
const maxExpression = 1000

// variables are a client's, by their names in lower case.
type variables map[string]int64

type expression func(variables, *rand.Rand) (int64, error)

// An operation is an operator or a function of two integers.
type operation func(a, b int64, random *rand.Rand) (int64, error)

func total(f func(a, b int64) int64) operation {
	return func(a, b int64, _ *rand.Rand) (int64, error) { return f(a, b), nil }
}

func dividing(f func(a, b int64) int64) operation {
	return func(a, b int64, _ *rand.Rand) (int64, error) {
		if b == 0 {
			return 0, errors.New("division by zero")
		}
		return f(a, b), nil
	}
}

var operations = map[string]operation{
	"+":        total(func(a, b int64) int64 { return a + b }),
	"-":        total(func(a, b int64) int64 { return a - b }),
	"*":        total(func(a, b int64) int64 { return a * b }),
	"/":        dividing(func(a, b int64) int64 { return a / b }),
	"%":        dividing(func(a, b int64) int64 { return a % b }),
	"least":    total(func(a, b int64) int64 { return min(a, b) }),
	"greatest": total(func(a, b int64) int64 { return max(a, b) }),
	"random": func(low, high int64, random *rand.Rand) (int64, error) {
		if high < low || high-low+1 <= 0 {
			return 0, fmt.Errorf("random(%d, %d) has no range to draw from", low, high)
		}
		return low + random.Int64N(high-low+1), nil
	},
}

var errExpression = errors.New("a value may have integers, :variables, + - * / %, random(a, b), least(a, b) and greatest(a, b)")

// parseExpression borrows Go's parser: without the colons, pgbench's arithmetic is Go's.
func parseExpression(text string, defined variables) (expression, error) {
	if len(text) > maxExpression {
		return nil, fmt.Errorf("the value is longer than the limit of %d characters", maxExpression)
	}
	tree, err := parser.ParseExpr(strings.ReplaceAll(strings.ToLower(text), ":", "_"))
	if err != nil {
		return nil, errExpression
	}
	return compile(tree, defined)
}

func compile(tree ast.Expr, defined variables) (expression, error) {
	switch node := tree.(type) {
	case *ast.ParenExpr:
		return compile(node.X, defined)
	case *ast.BasicLit:
		if n, err := strconv.ParseInt(node.Value, 10, 64); err == nil {
			return func(variables, *rand.Rand) (int64, error) { return n, nil }, nil
		}
	case *ast.Ident:
		name := strings.TrimPrefix(node.Name, "_")
		if _, ok := defined[name]; !ok {
			return nil, fmt.Errorf(`:%s is not set; add \set %s VALUE above`, name, name)
		}
		return func(values variables, _ *rand.Rand) (int64, error) { return values[name], nil }, nil
	case *ast.UnaryExpr:
		return combine(node.Op.String(), &ast.BasicLit{Kind: token.INT, Value: "0"}, node.X, defined)
	case *ast.BinaryExpr:
		return combine(node.Op.String(), node.X, node.Y, defined)
	case *ast.CallExpr:
		if name, ok := node.Fun.(*ast.Ident); ok && len(node.Args) == 2 {
			return combine(name.Name, node.Args[0], node.Args[1], defined)
		}
	}
	return nil, errExpression
}

func combine(name string, x, y ast.Expr, defined variables) (expression, error) {
	operate, known := operations[name]
	if !known {
		return nil, errExpression
	}
	left, errLeft := compile(x, defined)
	right, errRight := compile(y, defined)
	return func(values variables, random *rand.Rand) (int64, error) {
		a, errA := left(values, random)
		b, errB := right(values, random)
		if err := cmp.Or(errA, errB); err != nil {
			return 0, err
		}
		return operate(a, b, random)
	}, cmp.Or(errLeft, errRight)
}
