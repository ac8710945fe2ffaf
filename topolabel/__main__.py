from topolabel.cli import main

main()
