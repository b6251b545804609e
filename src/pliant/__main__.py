from pliant._cli.main import main

main()
