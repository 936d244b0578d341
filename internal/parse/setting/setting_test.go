package setting

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// Cases write DB and CACHE for these.
const (
	database = "orders.c9akq2xw7tzu.us-east-2.rds.amazonaws.com"
	cache    = "master.sessions.k3v8ne.use2.cache.amazonaws.com"
)

var (
	long  = strings.NewReplacer("<DB>", database, "<CACHE>", cache)
	short = strings.NewReplacer(database, "<DB>", cache, "<CACHE>")
)

func show(v Value) string {
	var words []string
	for _, h := range v.Hosts {
		words = append(
			words,
			strings.TrimSuffix(strings.TrimPrefix(fmt.Sprint(h.Scheme, "://", h.Name, ":", h.Port), "://"), ":0"),
		)
	}
	if v.Port != 0 {
		words = append(words, fmt.Sprint("port ", v.Port))
	}
	if v.IsUnclear {
		words = append(words, "unclear")
	}
	return short.Replace(strings.Join(words, " "))
}

func TestVariables(t *testing.T) {
	for _, c := range [][3]string{
		{"X", "<DB>", "<DB>"},
		{"X", " ORDERS.c9akq2xw7tzu.us-east-2.RDS.AmazonAWS.com.:5432\n", "<DB>:5432"},
		{"X", "postgres://u:p@<DB>:5432/orders?sslmode=require", "postgres://<DB>:5432"},
		{"X", "postgresql+asyncpg://u:p%40x@<DB>/orders", "postgresql://<DB>"},
		{"X", "postgres://u:p@ss/w#r?d;@<DB>/orders", "postgres://<DB>"},
		{"X", "postgres://u:p@<CACHE>/x@<DB>/orders", "postgres://<DB>"},
		{"X", "postgres://u:1234/x@<DB>/orders", "postgres://<DB>"},
		{"X", "postgres://u:two words@<DB>/orders", "postgres://<DB>"},
		{"X", "postgres://$(USER):${PASSWORD}@<DB>:$(PORT)/orders", "postgres://<DB>"},
		{"X", "postgres://<DB>:5432/orders?user=me@example.com&password=a@<CACHE>", "postgres://<DB>:5432"},
		{"X", "postgres://u:p@<DB>/orders?password=a@<CACHE>", "unclear"},
		{"X", "rediss://:p@<CACHE>:6380/0", "rediss://<CACHE>:6380"},
		{"X", "madeup://<DB>", "<DB>"},
		{"X", "r2dbc:pool:postgresql://u:p@<DB>:5432/orders", "postgresql://<DB>:5432"},
		{"X", "pgsql:host=<DB>;port=5433;dbname=orders", "<DB>:5433"},
		{"X", "postgresql:///orders?host=<DB>", "unclear"},
		{"TOKEN_STORE", "redis://:p@<CACHE>:6379", "redis://<CACHE>:6379"},
		{"VALKEY", "redis://<CACHE>", "redis://<CACHE>"},
		{"API_KEY", "<CACHE>", ""},
		{"DB_PASSWORD", "redis://<CACHE>", ""},
		{"X", "jdbc:mysql:aurora://<DB>:3306,<CACHE>/orders?user=a", "mysql://<DB>:3306 mysql://<CACHE>"},
		{"X", "jdbc:sqlserver://<DB>:1433;user=a@b;password=<CACHE>", "sqlserver://<DB>:1433"},
		{"X", "jdbc:oracle:thin:u/p@//<DB>:1521/orders", "oracle://<DB>:1521"},
		{"X", "jdbc:oracle:thin:@<DB>:1521:ORCL", "oracle://<DB>:1521"},
		{"X", "jdbc:oracle:thin:@(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST=<DB>)(PORT=1522)))", "<DB>:1522"},
		{"X", "u:p@tcp(<DB>:3306)/orders?parseTime=true", "<DB>:3306"},
		{"X", "u:a,<CACHE>,b@tcp(<DB>)/orders", "<DB>"},
		{"X", "tcp(<DB>:3306)/orders", "<DB>:3306"},
		{"X", "port=5433 user=a password='x host=<CACHE>' host=<DB> dbname=<CACHE>", "<DB>:5433"},
		{"X", "host=<DB> user=me@example.com port=5433", "<DB>:5433"},
		{"X", "Server=tcp:<DB>,1433;User Id=a@b;Password=x <CACHE>;", "<DB>:1433"},
		{"X", "Password=x;Data Source=<DB>;Port=3307", "<DB>"},
		{"X", "<CACHE>:6379,password=a@<DB>,ssl=true", "<CACHE>:6379"},
		{"X", "<DB>:1, <CACHE>:2;a.b.svc", "<DB>:1 <CACHE>:2 a.b.svc"},
		{"X", "amqp://u:p@a.b.svc,amqp://u:p@c.b.svc:1", "amqp://a.b.svc amqp://c.b.svc:1"},
		{"X", "SASL_SSL://b-1.events.abc123.c2.kafka.us-east-2.amazonaws.com:9096", "b-1.events.abc123.c2.kafka.us-east-2.amazonaws.com:9096"},
		{"X", `["https://a.b.svc","https://c.b.svc"]`, "https://a.b.svc https://c.b.svc"},
		{"X", `{"host": "<DB>", "password": "<CACHE>", "port": 5433}`, "<DB>:5433"},
		{"JAVA_OPTS", "-Xmx1g -Ddb.password=<CACHE> -Ddb.url=jdbc:postgresql://<DB>/orders", "postgresql://<DB>"},
		{"X", "https://a.b.svc.cluster.local/c.d.svc?next=http://e.f.svc,http://g.h.svc", "https://a.b.svc.cluster.local"},
		{"X", "https://sqs.us-east-2.amazonaws.com/111122223333/queue", "https://sqs.us-east-2.amazonaws.com"},
		{"X", "http://payments:8080/pay", "http://payments:8080"},
		{"X", "http://payments.shop", "http://payments.shop"},
		{"DB_HOST", "db.shop:5432", "db.shop:5432"},
		{"DB_PORT", "5432", "port 5432"},
		{"USER_SERVICE_URL", "http://users", "http://users"},

		{"X", "db", ""},
		{"X", "5432", ""},
		{"DB_PORT", "65536", ""},
		{"DB_HOST", "localhost", ""},
		{"DB_HOST", "10.0.0.1", ""},
		{"X", "https://www.example.com", ""},
		{"X", "https://<DB>.example.com", ""},
		{"X", "sts.amazonaws.com", ""},
		{"X", "/var/run/secrets/eks.us-east-2.amazonaws.com/token", ""},
		{"X", "$(NAME).c9akq2xw7tzu.us-east-2.rds.amazonaws.com", ""},
		{"X", "${NAME}db.c9akq2xw7tzu.us-east-2.rds.amazonaws.com", ""},
		{"DB_PASSWORD", "<DB>", ""},
		{"no_proxy", "<DB>,a.b.svc", ""},
	} {
		if got := show(Variable(c[0], long.Replace(c[1]))); got != c[2] {
			t.Errorf("%s=%s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestArguments(t *testing.T) {
	for words, want := range map[string]string{ //nolint:gosec // Made-up passwords.
		"--search=https://a.b.svc:9200|--cache|<CACHE>":                                       "https://a.b.svc:9200 <CACHE>",
		"--db-port=5433|--db-host=<DB>|--port=80":                                             "<DB>:5433",
		"psql|-h|<DB>|-p|5433|-U|<CACHE>":                                                     "<DB>:5433",
		"--password|<DB>|--token=<CACHE>|-p<DB>":                                              "",
		"sh|-c|until nc -z <DB> 5432; do sleep 1; done\ncurl http://a/x":                      "<DB> http://a",
		"sh|-c|mysql --password <CACHE> --host <DB> --port 3307":                              "<DB>:3307",
		"sh|-c|curl -u me:<CACHE> https://a.b.svc/x && redis-cli -a '<DB> x' -h <CACHE> ping": "https://a.b.svc <CACHE>",
	} {
		if got := show(Arguments(strings.Split(long.Replace(words), "|"))); got != want {
			t.Errorf("%s: got %q, want %q", words, got, want)
		}
	}
}

// planted is in each piece of a secret that could be kept.
const planted = "s3cr3t"

var (
	secretPieces = []string{
		planted,
		planted + ".shop.svc",
		planted + ".c9akq2xw7tzu.us-east-2.rds.amazonaws.com",
		planted + ".shop",
		"tcp(" + planted + ")",
		"@",
		"@",
		"/",
		"/",
		":",
		"?",
		"#",
		";",
		",",
		"=",
		"&",
		"(",
		")",
		"$",
		"%40",
		":31337",
		"31337",
		" ",
		`"`,
		"'",
		"x=",
	}
	// In each, <S> is a secret that is not escaped, and <Q> one in quotes.
	shapes = []string{
		"postgres://orders:<S>@<H>:5432/orders",
		"postgres://" + planted + ":<S>@<H>/" + planted + ".shop.svc?password=" + planted + ".shop.svc",
		"redis://:<S>@<H>",
		"amqp://u:<S>@<H>,amqp://u:<S>@<H>",
		"orders:<S>@tcp(<H>:3306)/orders",
		"jdbc:postgresql://<H>/orders?user=a&password=<S>",
		"jdbc:sqlserver://<H>:1433;password=<S>",
		"jdbc:oracle:thin:orders/<S>@//<H>:1521/orders",
		"host=<H> password=<Q> port=5432",
		"Server=<H>;Password=<S>",
		"<H>:6379,password=<S>",
		`{"password": <Q>, "host": "<H>"}`,
		"psql --password <Q> --host <H>",
	}
)

func fill(shape, host, secret string) string {
	quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(secret) + `"`
	return strings.NewReplacer("<S>", secret, "<Q>", quoted, "<H>", host).Replace(shape)
}

func TestAPlantedSecretIsNeverKept(t *testing.T) {
	random, found, leaks := rand.New(rand.NewPCG(1, 2)), 0, 0
	const runs = 40_000
	for range runs {
		secret := ""
		for range 1 + random.IntN(6) {
			secret += secretPieces[random.IntN(len(secretPieces))]
		}
		host := []string{database, database, "localhost", "db"}[random.IntN(4)]
		text := fill(shapes[random.IntN(len(shapes))], host, secret)
		kept := show(Variable("DATABASE_HOST", text)) + show(Arguments([]string{"--to=" + text, "--password", secret, text}))
		if strings.Contains(kept, planted) || strings.Contains(kept, "31337") {
			if t.Errorf("%s gives %s", short.Replace(text), kept); leaks > 20 {
				return
			}
			leaks++
		}
		if host == database && !strings.Contains(kept, "<DB>") && !strings.Contains(kept, "unclear") {
			if t.Errorf("%s gives %q, and no doubt", short.Replace(text), kept); leaks > 20 {
				return
			}
			leaks++
		} else if strings.Contains(kept, "<DB>") {
			found++
		}
	}
	if found < runs*2/5 {
		t.Errorf("the host is found in only %d of about %d", found, runs/2)
	}
}

func FuzzOnlyHostsAreKept(f *testing.F) {
	for _, shape := range shapes {
		f.Add(fill(shape, database, "p@ss/word"))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, h := range append(Parse(text).Hosts, Arguments(strings.Split(text, "|")).Hosts...) {
			_, isKnown := schemes[h.Scheme]
			isName := awsName.MatchString(h.Name) || serviceName.MatchString(h.Name) || shortName.MatchString(h.Name)
			if !isName || (h.Scheme != "" && !isKnown) || (!h.IsOfAWS() && h.Service("shop") == "") {
				t.Errorf("got %+v", h)
			}
		}
	})
}

func TestTextThatIsWrittenToCauseWorkCausesLittle(t *testing.T) {
	for _, piece := range []string{"a ", "a,", "a=", "a;", "://", "a@b ", "a://b ", "a:b "} {
		began := time.Now()
		Parse(strings.Repeat(piece, longest/len(piece)-10) + " x://a.b.svc")
		if took := time.Since(began); took > 2*time.Second {
			t.Errorf("%q takes %s", piece, took)
		}
	}
}

func TestAVariableWithoutAHostCostsNoMemory(t *testing.T) {
	if n := testing.AllocsPerRun(10, func() { Variable("LOG_FORMAT", "json.v2") }); n > 0 {
		t.Errorf("got %v allocations", n)
	}
}
