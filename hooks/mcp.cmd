@echo off
rem The plugin's MCP server on Windows. A client started from the desktop may lack cargo's folder.
setlocal
set "PATH=%PATH%;%USERPROFILE%\.cargo\bin"
rem Otherwise a program of that name in the project's folder would come first.
set NoDefaultCurrentDirectoryInExePath=1
afterword.exe mcp
