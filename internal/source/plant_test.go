package source_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

const secret = "s3cr3t"

// A planting is told of each field while the secret is in it. The field is its path, without the positions in lists.
type planting func(field []string)

// plant puts the secret in each string of a tree in turn, and leaves the tree as it was. Set replaces the tree itself.
func plant(tree any, path []string, set func(any), try planting) {
	switch tree := tree.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(tree)) {
			plant(tree[key], append(slices.Clip(path), nameOfMember(tree, key)), func(value any) { tree[key] = value }, try)
		}
	case []any:
		for i := range tree {
			plant(tree[i], path, func(value any) { tree[i] = value }, try)
		}
	case string:
		defer set(tree)
		if strings.Contains(tree, "\n") || strings.HasPrefix(tree, "{") || strings.HasPrefix(tree, "[") {
			plantInText(tree, path, set, try)
			return
		}
		if flag := flagWithValue.FindStringSubmatch(tree); flag != nil {
			path = append(slices.Clip(path), flag[1])
		}
		// The value stays, since a source may keep a field only while it has a certain form.
		set(tree + secret)
		try(path)
	}
}

// nameOfMember calls the value of a tag or a variable by its key.
func nameOfMember(object map[string]any, member string) string {
	if member == "value" || member == "Value" {
		for _, key := range []string{"name", "key", "Key"} {
			if name, ok := object[key].(string); ok && name != "x" {
				return name
			}
		}
	}
	return member
}

var (
	flagWithValue = regexp.MustCompile(`^(--[\w-]+)=`)
	// A setting is NAME=VALUE, NAME: VALUE or -NAME VALUE, with or without quotes.
	setting = regexp.MustCompile(`(?:([\w.:/-]*\w)"?(?: ?= ?|: +|":)|\s(--?[\w-]+) )["'\[]?([^\s"'{}\[\],=-][^\s"'{}\[\],=]*)`)
)

func plantInText(text string, path []string, set func(any), try planting) {
	// A value can itself be a setting, as in Environment=A=b, so each search begins at the last value.
	for from := 0; ; {
		at := setting.FindStringSubmatchIndex(text[from:])
		if at == nil {
			return
		}
		name, end := text[from+max(at[2], at[4]):from+max(at[3], at[5])], from+at[7]
		set(text[:end] + secret + text[end:])
		try(append(slices.Clip(path), name))
		from += at[6]
	}
}
