from pliant._cli.main import run

run()
