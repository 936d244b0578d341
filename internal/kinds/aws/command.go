package aws

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const (
	clusterFlag    = "--cluster-name"
	templateIDFlag = "--launch-template-id"
	vpcFlag        = "--vpc-id"
	// mostKeysInHint is where a command that lists the resources gets shorter than one that names them.
	mostKeysInHint = 5
)

// A Command is one command of the AWS CLI whose reply is input.
type Command struct {
	words []string
	// flag names one resource, or is "". If takesKeys is set, its value is a record's key.
	flag      string
	takesKeys bool
	// list and query give every value for the flag. Without them, the flag may be left out.
	list  []string
	query string
	// clusterFlag is "" unless the call and its list are about one EKS cluster.
	clusterFlag string
	// isOnlyListScoped is set if only the list is.
	isOnlyListScoped bool
	// hidesManaged is set if it leaves out what Auto Mode runs, unless it has an option that an old CLI does not know.
	hidesManaged bool
}

// Commands are those that save one kind. The functions below make one each.
type Commands []Command

// once lists a whole kind.
func once(words string) Commands { return forEach(words, "") }

// forEach asks about each resource that another command lists.
func forEach(words, flag string) Commands {
	return Commands{{words: strings.Fields(words), flag: flag}}
}

// byKey is forEach where the flag takes a record's key, so that single records can be asked for.
func byKey(words, flag string) Commands {
	return Commands{{words: strings.Fields(words), flag: flag, takesKeys: true}}
}

func vpcAttribute(name string) Commands {
	return forEach("ec2 describe-vpc-attribute --attribute "+name, vpcFlag).from("ec2 describe-vpcs", "Vpcs[].VpcId")
}

func (c Commands) from(list, query string) Commands {
	c[0].list, c[0].query = strings.Fields(list), query
	return c
}

func (c Commands) inCluster(flag string) Commands {
	c[0].clusterFlag = flag
	return c
}

func (c Commands) listedInCluster(flag string) Commands {
	c[0].isOnlyListScoped = true
	return c.inCluster(flag)
}

func (c Commands) hidingManaged() Commands {
	c[0].hidesManaged = true
	return c
}

// values returns those of the call's flag, or none if every resource has to be asked for.
func (a Command) values(c snapshot.Cluster, keys []string) []string {
	switch {
	case a.flag == vpcFlag:
		keys = []string{c.VPC.Or("")}
	case !a.takesKeys:
		return nil
	}
	return nameable(keys)
}

// nameable returns the keys, or none if they are too many or one cannot stand in a command.
func nameable(keys []string) []string {
	keys = xslices.SortedSet(keys)
	if len(keys) > mostKeysInHint || len(xslices.Filter(keys, canBeNamed)) < len(keys) {
		return nil
	}
	return keys
}

// The CLI would take a leading dash for an option, and read a value such as file://NAME from the disk.
func canBeNamed(key string) bool {
	return key != "" && key[0] != '-' && !strings.Contains(key, "://") && !IsStandIn(key) && !terraform.IsAddress(key) &&
		!placeholder.In(key)
}

// line returns the call with a file for each reply. What it does not know the name of, it lists first.
func (a Command) line(c snapshot.Cluster, keys []string, keepsErrors bool) string {
	name, isNamed := c.Name.Get()
	// Below, a variable has quotes of its own, and all other text goes through package shell.
	scope, file := "", shell.Quote(strings.Join(xslices.Without(a.words, isOption), "-"))
	if a.clusterFlag != "" && isNamed {
		scope = " " + shell.Join(a.clusterFlag, name)
	} else if a.clusterFlag != "" {
		scope = " " + a.clusterFlag + ` "$cluster"`
		file += `-"$cluster"`
	}
	if a.hidesManaged && c.AutoMode {
		scope += " --include-managed-resources"
	}
	save := func(more, suffix string) string {
		if !a.isOnlyListScoped {
			more = scope + more
		}
		line := saveInto(c, file+suffix, shell.Join(a.words...)+more)
		if keepsErrors {
			return line + keepErrors
		}
		return line
	}

	var commands []string
	for _, value := range a.values(c, keys) {
		flag := a.flag
		if flag == templateIDFlag && !strings.HasPrefix(value, "lt-") {
			flag = "--launch-template-name"
		}
		commands = append(commands, save(" "+shell.Join(flag, value), shell.Quote("-"+NameInARN(value))))
	}
	line := strings.Join(commands, "; ")
	if line == "" && a.list == nil {
		line = save("", "")
	} else if line == "" {
		line = loop("id", askFor(c, a.query, shell.Join(a.list...)+scope), save(" "+a.flag+` "$id"`, `-"${id##*/}"`))
	}
	if a.clusterFlag != "" && !isNamed {
		return loop("cluster", askFor(c, "clusters", "eks list-clusters"), line)
	}
	return line
}

func isOption(word string) bool { return strings.HasPrefix(word, "--") }

// Operation returns the API's name for it, after the AWS CLI's for the service, as in elbv2:DescribeTags.
func (a Command) Operation() string {
	name := a.words[0] + ":"
	for word := range strings.SplitSeq(a.words[1], "-") {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return initialisms.Replace(name)
}

var initialisms = strings.NewReplacer("OpenId", "OpenID", "DescribeDb", "DescribeDB")

// ActionOf returns the IAM action of an operation. The two APIs of ELB share theirs.
func ActionOf(operation string) string {
	switch service, name, _ := strings.Cut(operation, ":"); {
	case service == "elb" || service == "elbv2":
		return "elasticloadbalancing:" + name
	case service == "efs":
		return "elasticfilesystem:" + name
	case operation == "s3api:ListBuckets":
		return "s3:ListAllMyBuckets"
	case service == "s3api":
		return "s3:" + name
	}
	return operation
}
