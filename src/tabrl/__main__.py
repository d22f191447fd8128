from tabrl.cli.main import main

main()
