package main

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	_ "github.com/ncruces/go-sqlite3/driver"
	_ "github.com/ncruces/go-sqlite3/embed"
	pgquery "github.com/wasilibs/go-pgquery/parser"
	"github.com/wasilibs/go-re2"
)

// sqliteRound inserts rows into a table with an index, through database/sql and with WAL, and then groups and joins them.
func sqliteRound(out *meter, rows int) error {
	dir, err := os.MkdirTemp("", "dropin")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	db, err := sql.Open("sqlite3", "file:"+filepath.Join(dir, "db")+"?_pragma=journal_mode(wal)&_pragma=synchronous(off)")
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.Exec(`create table orders (id integer primary key, customer text, total real); create index by_customer on orders (customer)`); err != nil {
		return err
	}
	if err := insertOrders(db, rows); err != nil {
		return err
	}
	var count, total float64
	err = db.QueryRow(`select count(*), sum(o.total) from orders o
		join (select customer, avg(total) mean from orders group by customer) c using (customer) where o.total >= c.mean`).Scan(&count, &total)
	fmt.Fprintln(out, count, total)
	return err
}

func insertOrders(db *sql.DB, rows int) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	insert, err := tx.Prepare(`insert into orders (customer, total) values (?, ?)`)
	for i := 0; i < rows && err == nil; i++ {
		_, err = insert.Exec(fmt.Sprint("customer ", i*7919%5003), float64(i%997)/4)
	}
	if err != nil {
		return err
	}
	return tx.Commit()
}

// re2Round searches a web server's log as a whole, and takes each of its lines apart.
func re2Round(out *meter, lines int) error {
	var log strings.Builder
	for i := range lines {
		fmt.Fprintf(&log, "10.%d.%d.%d - user%d@example.com [12/Mar/2026:10:%02d:%02d] \"GET /items/%d?page=%d HTTP/1.1\" %d %d\n",
			i%251, i%241, i%239, i%1009, i/60%60, i%60, i*7919, i%13, 200+i%5*75, i*31%9973)
	}
	out.restart()
	for _, pattern := range []string{`[\w.]+@[\w.]+\.com`, `(?i)post|put|delete`, `" 5\d\d \d{4}\n`} {
		fmt.Fprintln(out, len(re2.MustCompile(pattern).FindAllStringIndex(log.String(), -1)))
	}
	fields := re2.MustCompile(`^(\S+) - (\S+) \[([^\]]+)\] "(\w+) (\S+) [^"]*" (\d+) (\d+)`)
	for line := range strings.Lines(log.String()) {
		fmt.Fprintln(out, fields.FindStringSubmatch(line)[5])
	}
	return nil
}

// pgqueryRound parses and fingerprints queries.
func pgqueryRound(out *meter, queries int) error {
	for i := range queries {
		query := fmt.Sprintf(`with recent as (select customer, sum(total) as spent from orders_%d where placed > now() - interval '%d days' group by 1)
			select c.name, r.spent, rank() over (order by r.spent desc) from customers c join recent r on r.customer = c.id
			where c.country in ('fr', 'de') and not exists (select 1 from refunds f where f.customer = c.id) limit %d`, i%50, i%30, i)
		tree, err := pgquery.ParseToJSON(query)
		if err != nil {
			return err
		}
		fingerprint, err := pgquery.FingerprintToHexStr(query)
		if err != nil {
			return err
		}
		fmt.Fprintln(out, len(tree), fingerprint)
	}
	return nil
}
