package helm

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// This file mirrors package strvals of Helm 3, which reads NAME=VALUE,NAME={VALUE,VALUE}.

// Helm has the first of these limits too. Its limit on an index is higher, and no chart comes near either.
const (
	deepestName  = 30
	highestIndex = 1000
)

// Set returns the values after --set, or after --set-string if isText is set. It reports whether the assignment parses.
func (v Values) Set(assignment string, isText bool) (Values, bool) {
	for in := (scanner{assignment}); in.rest != ""; {
		path, ok := in.path()
		if !ok {
			return Unknown(), false
		}
		value, ok := in.value(isText)
		if !ok {
			return Unknown(), false
		}
		v.tree = put(v.tree, path, value)
	}
	return v, true
}

// Hide returns the values after --set of one that is not known.
func (v Values) Hide(name string) (Values, bool) {
	in := scanner{name + "="}
	path, ok := in.path()
	if !ok || in.rest != "" {
		return Unknown(), false
	}
	return Values{put(v.tree, path, unknown{})}, true
}

// put returns a copy of a tree with a value at a path of keys and indexes.
func put(tree any, path []any, value any) any {
	switch {
	case len(path) == 0:
		return value
	case tree == unknown{}:
		return tree
	}
	if index, isIndex := path[0].(int); isIndex {
		old, _ := tree.([]any)
		list := slices.Concat(old, make([]any, max(index+1-len(old), 0)))
		list[index] = put(list[index], path[1:], value)
		return list
	}
	key, members := path[0].(string), maps.Collect(maps.All(Values{tree}.members()))
	members[key] = put(members[key], path[1:], value)
	return members
}

type scanner struct{ rest string }

// until returns the text up to the first of the signs that no backslash hides, and that sign, which is 0 at the end.
func (s *scanner) until(signs string) (text string, sign byte) {
	var out strings.Builder
	for s.rest != "" {
		next := s.rest[0]
		s.rest = s.rest[1:]
		switch {
		case strings.IndexByte(signs, next) >= 0:
			return out.String(), next
		case next != '\\':
			out.WriteByte(next)
		case s.rest != "":
			out.WriteByte(s.rest[0])
			s.rest = s.rest[1:]
		}
	}
	return out.String(), 0
}

// path reads a name and its equals sign.
func (s *scanner) path() (path []any, ok bool) {
	for isAfterIndex := false; len(path) <= deepestName; {
		key, sign := s.until("=[,.")
		if (key == "") != isAfterIndex || sign == ',' || sign == 0 {
			return nil, false
		}
		if !isAfterIndex {
			path = append(path, key)
		}
		if sign == '=' {
			return path, true
		}
		if isAfterIndex = sign == '['; isAfterIndex {
			digits, _ := s.until("]")
			index, err := strconv.Atoi(digits)
			if err != nil || index < 0 || index > highestIndex {
				return nil, false
			}
			path = append(path, index)
		}
	}
	return nil, false
}

// value reads one or a list of them, and the comma that follows.
func (s *scanner) value(isText bool) (value any, ok bool) {
	rest, isList := strings.CutPrefix(s.rest, "{")
	if !isList {
		text, _ := s.until(",")
		return typed(text, isText), true
	}
	s.rest = rest
	var list []any
	for {
		text, sign := s.until(",}")
		list = append(list, typed(text, isText))
		if sign != ',' {
			s.rest = strings.TrimPrefix(s.rest, ",")
			return list, sign == '}'
		}
	}
}

// typed leaves a number as its text, which is all that Values gives of one.
func typed(text string, isText bool) any {
	switch {
	case isText:
	case strings.EqualFold(text, "null"):
		return nil
	case strings.EqualFold(text, "true"), strings.EqualFold(text, "false"):
		return strings.EqualFold(text, "true")
	}
	return text
}
