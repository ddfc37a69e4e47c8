<configuration></configuration>
