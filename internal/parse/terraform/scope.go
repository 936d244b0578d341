package terraform

import (
	"strings"

	"github.com/hashicorp/terraform-json"

	"github.com/kubeseam/kubeseam/internal/parse/lenient"
)

// A scope is one instance of a module. Its module is nil if the document has no configuration for it.
type scope struct {
	address, name, index string
	parent               *scope
	call                 *tfjson.ModuleCall
	module               *tfjson.ConfigModule
	declarations         map[string]*tfjson.ConfigResource
	// eks is set within terraform-aws-modules/eks, and top is then the scope of its call.
	eks *Module
	top *scope
}

func (s *scope) isConfigured() bool { return s.module != nil }

func (s *scope) declared(local string) *tfjson.ConfigResource { return s.declarations[local] }

func (s *scope) within(local string) string { return strings.TrimPrefix(s.address+"."+local, ".") }

func (w *world) scopeOf(address string) *scope {
	if s := w.scopes[address]; s != nil {
		return s
	}
	s := &scope{address: address}
	if steps := stepsOf(address); len(steps) >= 2 {
		last := steps[len(steps)-1]
		s.name, s.index = last.name, last.index
		s.parent = w.scopeOf(strings.TrimSuffix(strings.TrimSuffix(address, "module."+last.name+last.index), "."))
		s.eks, s.top = s.parent.eks, s.parent.top
		if s.parent.module != nil && s.parent.module.ModuleCalls[last.name] != nil {
			s.call = s.parent.module.ModuleCalls[last.name]
			s.module = s.call.Module
		}
	} else if w.config != nil {
		s.module = w.config.RootModule
	}
	if s.module != nil && w.declarations[s.module] == nil {
		w.declarations[s.module] = map[string]*tfjson.ConfigResource{}
		for _, declared := range s.module.Resources {
			if declared != nil {
				w.declarations[s.module][declared.Address] = declared
			}
		}
	}
	s.declarations = w.declarations[s.module]
	if s.eks == nil {
		s.eks = eksModule(s)
		if s.eks != nil {
			s.top = s
		}
	}
	w.scopes[address] = s
	return s
}

// argument returns the expression that a module's call gives a variable. Where it gives none, constant is the default.
func (w *world) argument(s *scope, name string) (expression *tfjson.Expression, constant any) {
	if s.call != nil && s.call.Expressions[name] != nil {
		return s.call.Expressions[name], nil
	}
	if given, ok := w.variables[name]; ok && s.parent == nil {
		return nil, given.Value
	}
	if s.module != nil && s.module.Variables[name] != nil {
		return nil, s.module.Variables[name].Default
	}
	return nil, nil
}

// constantOf follows an expression that is a constant, or nothing but a variable.
func (w *world) constantOf(s *scope, expression *tfjson.Expression) (value any, isConstant bool) {
	switch {
	case expression == nil || expression.ExpressionData == nil:
		return nil, true
	case len(expression.References) == 0:
		return expression.ConstantValue, true
	}
	name, isVariable := strings.CutPrefix(expression.References[0], "var.")
	if !isVariable || len(expression.References) > 1 {
		return nil, false
	}
	return w.variable(s, name)
}

func (w *world) variable(s *scope, name string) (value any, isConstant bool) {
	expression, constant := w.argument(s, name)
	if expression == nil {
		return constant, true
	}
	return w.constantOf(s.parent, expression)
}

// defaultTags returns those of the resource's provider. Where they are no constants, another resource may show them.
func (w *world) defaultTags(r *resource) (tags map[string]string, isKnown bool) {
	declared := w.scopeOf(r.module).declared(r.local)
	if declared == nil {
		return nil, r.Action != Update
	}
	provider := w.config.ProviderConfigs[declared.ProviderConfigKey]
	if _, inherited, ok := strings.Cut(declared.ProviderConfigKey, ":"); provider == nil && ok {
		provider = w.config.ProviderConfigs[inherited]
	}
	if provider == nil || provider.Expressions["default_tags"] == nil ||
		provider.Expressions["default_tags"].ExpressionData == nil {
		return nil, true
	}
	tags, isKnown = map[string]string{}, true
	for _, block := range provider.Expressions["default_tags"].NestedBlocks {
		value, isConstant := w.constantOf(w.scopeOf(""), block["tags"])
		members, _ := value.(map[string]any)
		for key, member := range members {
			tags[key], _ = lenient.Text(member)
		}
		isKnown = isKnown && isConstant
	}
	if !isKnown && w.shownDefaults != nil {
		return w.shownDefaults, true
	}
	return tags, isKnown
}
